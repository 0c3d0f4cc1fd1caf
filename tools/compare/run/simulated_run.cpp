#include "compare/run/run.hpp"

#include <weft/core/scope.hpp>
#include <weft/core/task_set.hpp>
#include <weft/reactor/metrics.hpp>
#include <weft/reactor/partitioned.hpp>
#include <weft/reactor/shard_of.hpp>
#include <weft/reactor/sharded.hpp>
#include "common/interruption.hpp"
#include "common/statistics.hpp"
#include "compare/run/figures.hpp"
#include "compare/run/server_metrics.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace weft::compare {
namespace {

class modelled_server {
 public:
  modelled_server(const load& offered, const schedule& planned, duration client_cost)
      : offered_(offered),
        planned_(planned),
        client_cost_(client_cost),
        samples_(planned.requests.size()) {}

  /// Must be called in the simulation's main fiber.
  void run(duration patience) {
    const auto& requests = planned_.requests;
    std::vector<std::vector<std::size_t>> by_connection(planned_.connections);
    for (std::size_t index = 0; index < requests.size(); ++index) {
      by_connection[requests[index].connection].push_back(index);
    }
    state data;
    start_ = now() + time_to_connect;
    give_up_ = start_ + (requests.empty() ? duration() : requests.back().at) + patience;
    for (std::size_t index = 0; index < requests.size(); ++index) {
      samples_[index].latency = give_up_ - (start_ + requests[index].at);
    }
    task_set background;
    for (unsigned core = 0; offered_.has_background && core < core_count(); ++core) {
      background.spawn({.core = core, .group = background_group}, [this] { keep_busy(); });
    }
    with_scope([&](scope& fibers) {
      for (unsigned connection = 0; connection < planned_.connections; ++connection) {
        const unsigned core = connection % core_count();
        fibers.spawn({.mobility = mobile, .core = core}, [&, connection, core] {
          // The fiber may have been stolen before its first request.
          move_to_core(core);
          converse(by_connection[connection], data);
        });
      }
    });
  }

  [[nodiscard]] const std::vector<sample>& samples() const noexcept { return samples_; }

  static constexpr duration time_to_connect = std::chrono::milliseconds(5);

 private:
  struct state {
    sharded<int> shards;
    partitioned<int> partitions;
  };

  void keep_busy() {
    // It is longer than weft-httpd's step, which would take too long to simulate.
    constexpr duration step = std::chrono::microseconds(10);
    for (std::ignore = sleep_until(start_); check_cancelled(); maybe_yield()) {
      burn(step);
      background_work_.add(std::chrono::duration<double>(step).count());
    }
  }

  /// As `weft-httpd` does, answers the requests that one receive brings with one send, unless that
  /// would hold a reply back for long.
  void converse(std::span<const std::size_t> own, state& data) {
    constexpr duration longest_hold = std::chrono::microseconds(100);
    const auto arrival = [this](std::size_t index) { return start_ + planned_.requests[index].at; };
    for (time_point received{}; !own.empty();) {
      if (arrival(own.front()) > received) received = simulated_io(arrival(own.front())).value();
      // The kernel stamps a read with the time of its newest request.
      const time_point stamp = arrival(*(std::ranges::upper_bound(own, received, {}, arrival) - 1));
      const time_point begun = now();
      std::size_t handled = 0;
      do {
        if (now() > give_up_ || tools::is_interrupted()) return;
        const std::size_t index = own[handled++];
        samples_[index].is_error =
            offered_.shed_after > duration() && now() - stamp > offered_.shed_after;
        if (!samples_[index].is_error) handle(planned_.requests[index], data);
      } while (handled < own.size() && arrival(own[handled]) <= received &&
               now() - begun < longest_hold);

      const time_point sent = simulated_io(now()).value();
      if (sent > give_up_) return;
      for (const std::size_t index : own.first(handled)) {
        samples_[index].latency = sent - arrival(index) + client_cost_;
        samples_[index].answered = true;
      }
      own = own.subspan(handled);
    }
  }

  void handle(const planned_request& request, state& data) const {
    const std::chrono::microseconds length(request.work_us);
    const auto work = [&](const int& /*part*/) {
      if (now() <= give_up_) burn(length);
    };
    const std::string key = std::to_string(request.key);
    switch (offered_.classes[request.kind].place) {
      case workplace::shard:
        return data.shards.call(shard_of(key), work);
      case workplace::partition:
        return data.partitions.call(key, work);
      case workplace::partition_read:
        return data.partitions.read(key, work);
      case workplace::after_shard:
        data.shards.call(shard_of(key), [](int& /*part*/) {});
        return burn(length);
      case workplace::handler:
        return burn(length);
    }
  }

  const load& offered_;
  const schedule& planned_;
  duration client_cost_;
  std::vector<sample> samples_;
  metrics::counter background_work_{"httpd_background_work_seconds_total", "As in weft-httpd"};
  time_point start_;
  time_point give_up_;
};

}  // namespace

run_outcome run_simulated(const experiment& settings, const load& offered, const schedule& planned,
                          steal_mode mode, std::uint64_t seed) {
  const modelled_costs costs = settings.simulated.value_or(modelled_costs());
  simulation cores(
      settings.config_for(mode),
      {.seed = seed, .costs = static_cast<const simulated_costs&>(costs), .jitter = {}});
  modelled_server model(offered, planned, costs.client);
  cores.run([&] { model.run(settings.patience()); });
  tools::throw_if_interrupted();

  const simulation::summary& done = cores.last_run();
  run_outcome outcome{.figures = summarise(offered, planned, model.samples(), settings.warm_up)};
  outcome.figures.server =
      counted_between({}, done.metrics, done.elapsed - modelled_server::time_to_connect);
  const duration cpu_time = std::accumulate(done.cpu_time.begin(), done.cpu_time.end(), duration());
  if (const auto answered = std::ranges::count_if(model.samples(), &sample::answered);
      answered > 0) {
    outcome.figures.cpu_us_per_request =
        tools::in_microseconds(cpu_time) / static_cast<double>(answered);
  }
  return outcome;
}

}  // namespace weft::compare
