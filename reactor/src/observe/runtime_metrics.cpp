#include "reactor/src/observe/runtime_metrics.hpp"

#include "core/src/fiber/scheduler.hpp"
#include "reactor/src/observe/diagnostics.hpp"
#include "reactor/src/observe/exposition.hpp"
#include "reactor/src/observe/metric_catalogue.hpp"
#include "reactor/src/observe/thread_status.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

namespace weft::detail {
namespace {

double in_seconds(duration span) noexcept {
  return std::chrono::duration<double>(span).count();
}

class runtime_exposition {
 public:
  runtime_exposition(const cluster& cores, std::string& text) noexcept
      : cores_(cores), out_(text) {}

  void write() {
    for (const counter_description& each : all_counters) {
      per_core(fmt::format("weft_{}_total", each.name), "counter", each.help,
               [&](const scheduler& core) { return core.counters().get(each.id); });
    }
    busy_time();
    groups();
    scheduling_delay();
    per_core(
        "weft_stealable_wait_seconds_total", "counter",
        "Estimate of how long mobile fibers and calls waited needlessly while another core slept",
        [](const scheduler& core) { return in_seconds(core.meter().stealable_wait); });
    per_core("weft_queue_depth", "gauge", "Fibers that were ready when the latest turn began",
             [](const scheduler& core) { return core.meter().queue_depth.get(); });
    per_core("weft_timers", "gauge", "Timers and timeouts that are pending",
             [](const scheduler& core) {
               return core.shard().timers().size() + core.timeouts().size();
             });

    if (!cores_.simulated()) use_of_cpus();
    cores_.loop(0).diagnostics().partitions().describe(out_, cores_.loop(0).now());

    level("weft_fibers", "Fibers that have not ended", cores_.fibers_submitted(),
          counter::fibers_spawned, counter::fibers_finished);
    level("weft_connections", "Connections of serve() that are open", 0,
          counter::connections_accepted, counter::connections_closed);
    out_.family("weft_stalls_total", "counter", "Times that a core did not poll for stall_after");
    out_.sample("weft_stalls_total", {},
                static_cast<double>(cores_.loop(0).diagnostics().stalls().found.get()));
    out_.family("weft_runtime_info", "gauge", "The settings in force");
    out_.sample("weft_runtime_info",
                fmt::format(R"(backend="{}",steal="{}")", to_string(cores_.settings().backend),
                            to_string(cores_.steal().mode())),
                1);
  }

 private:
  void for_each_core(function_ref<void(const scheduler&, const std::string&)> visit) const {
    for (unsigned core = 0; core < cores_.size(); ++core) {
      visit(cores_.loop(core).fibers(), exposition::label("core", std::to_string(core)));
    }
  }

  void per_core(const std::string& name, std::string_view type, std::string_view help,
                const auto& value_of) {
    out_.family(name, type, help);
    for_each_core([&](const scheduler& core, const std::string& label) {
      out_.sample(name, label, static_cast<double>(value_of(core)));
    });
  }

  /// Writes a gauge of `more + began - ended`, summed over all cores, since a fiber or a connection
  /// may end on another core than it began on.
  void level(std::string_view name, std::string_view help, std::uint64_t more, counter began,
             counter ended) {
    double open = static_cast<double>(more);
    for_each_core([&](const scheduler& core, const std::string& /*label*/) {
      open += static_cast<double>(core.counters().get(began)) -
              static_cast<double>(core.counters().get(ended));
    });
    out_.family(name, "gauge", help);
    out_.sample(name, {}, std::max(open, 0.0));
  }

  void use_of_cpus() {
    out_.family("weft_process_cpu_seconds_total", "counter",
                "CPU time of all the process's threads");
    out_.sample("weft_process_cpu_seconds_total", {}, in_seconds(process_cpu_time()));
    const std::string name = "weft_run_queue_wait_seconds_total";
    out_.family(name, "counter", "Time that the core's thread was ready to run and had no CPU");
    for_each_core([&](const scheduler& core, const std::string& label) {
      if (const auto wait = run_queue_wait_of(event_loop::of(core).io().thread_id())) {
        out_.sample(name, label, in_seconds(*wait));
      }
    });
  }

  void busy_time() {
    const std::string name = "weft_busy_seconds_total";
    out_.family(name, "counter",
                "Time spent on pinned fibers and shard calls, on mobile fibers, and in partitions");
    for_each_core([&](const scheduler& core, const std::string& label) {
      out_.sample(
          name, label + R"(,work="pinned")",
          in_seconds(core.meter().spent(activity::pinned) + core.meter().spent(activity::calls)));
      out_.sample(name, label + R"(,work="mobile")",
                  in_seconds(core.meter().spent(activity::mobile)));
      out_.sample(name, label + R"(,work="partitions")",
                  in_seconds(core.meter().spent(activity::partitions)));
    });
  }

  void groups() {
    group_table& table = cores_.loop(0).fibers().groups();
    const auto label_of = [&](group_index group) {
      return exposition::label("group", table[group].name);
    };
    const std::string name = "weft_group_busy_seconds_total";
    out_.family(name, "counter", "Time spent on a scheduling group's fibers and their calls");
    for_each_core([&](const scheduler& core, const std::string& label) {
      for (group_index group = 0; group < table.size(); ++group) {
        out_.sample(name, fmt::format("{},{}", label, label_of(group)),
                    in_seconds(core.meter().spent_on(group)));
      }
    });
    out_.family("weft_group_shares", "gauge", "A scheduling group's shares");
    for (group_index group = 0; group < table.size(); ++group) {
      out_.sample("weft_group_shares", label_of(group), table[group].shares);
    }
  }

  void scheduling_delay() {
    const std::string name = "weft_scheduling_delay_seconds";
    out_.family(name, "histogram", "Estimate of how long fibers were ready before they ran");
    std::array<double, work_meter::delay_bounds.size()> bounds{};
    std::ranges::transform(work_meter::delay_bounds, bounds.begin(), in_seconds);
    for_each_core([&](const scheduler& core, const std::string& label) {
      std::vector<double> counts{0};
      double delayed = 0;
      for (const auto& each : core.meter().delays_above) {
        delayed += counts.emplace_back(static_cast<double>(each.get()));
      }
      counts[0] =
          std::max(static_cast<double>(core.counters().get(counter::switches)) - delayed, 0.0);
      out_.histogram(name, label, bounds, counts, in_seconds(core.meter().total_delay));
    });
  }

  const cluster& cores_;
  exposition out_;
};

}  // namespace

std::string metrics_text(const cluster& cores) {
  std::string text;
  runtime_exposition(cores, text).write();
  metrics::detail::catalogue::describe(cores, text);
  return text;
}

}  // namespace weft::detail
