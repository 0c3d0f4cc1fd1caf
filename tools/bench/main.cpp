// weft-bench: measures weft beside its peers and the hardware's limits.
#include <weft/core/spawn.hpp>
#include <weft/reactor/runtime.hpp>
#include "common/interruption.hpp"
#include "common/machine.hpp"
#include "common/text_table.hpp"
#include "options.hpp"
#include "report.hpp"
#include "runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <fstream>

namespace weft::bench {
namespace {

int list_rows(const std::vector<row>& rows) {
  tools::table_rows lines;
  for (const row& each : rows) {
    std::string arms;
    for (const arm& side : each.arms) arms += side.name + ' ';
    lines.push_back({each.name, arms, each.title});
  }
  fmt::print("{}", tools::text_table(lines, 3));
  return 0;
}

int do_work(const bench_options& options) {
  runtime(options.line.settings).run([&] {
    spawn(options.mobile ? mobile : pinned, [&] { options.work(options.order); }).join();
  });
  return 0;
}

bool has_failure(const row_result& result) {
  return std::ranges::find(result.arms, arm_state::failed, &arm_result::state) != result.arms.end();
}

int run_rows(const bench_options& options) {
  weft::tools::catch_stop_signals();
  if (!options.out.empty()) std::filesystem::create_directories(options.out);
  workbench bench(options.settings);
  fmt::print("weft {} on {} CPUs: {}\nMedian (lowest to highest) of {} interleaved repeats.\n",
             version(), tools::usable_cpus().size(), tools::describe_machine(),
             options.settings.repeats);

  const tools::cpu_ticks start = tools::cpu_ticks::read();
  std::vector<row_result> results;
  for (const row& each : options.rows) {
    static_cast<void>(std::fflush(stdout));
    results.push_back(run_row(each, options.settings.repeats, bench));
    fmt::print("\n{}", to_text(results.back()));
  }
  const double stolen = tools::cpu_ticks::read().stolen_share_since(start);
  fmt::print("\n{}The hypervisor took {:.1f}% of the time.\n", summary(results), 100 * stolen);

  if (!options.out.empty()) {
    const std::filesystem::path file = options.out / "bench.json";
    if (!(std::ofstream(file) << to_json(results, bench, stolen) << std::flush)) {
      throw std::runtime_error("cannot write " + file.string());
    }
  }
  return std::ranges::any_of(results, has_failure) ? 1 : 0;
}

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  using namespace weft::bench;
  bench_options options;
  try {
    if (const auto status = options.parse(argc, argv)) return *status;
    if (options.list) return list_rows(options.rows);
    return options.work != nullptr ? do_work(options) : run_rows(options);
  } catch (const weft::tools::interrupted& stop) {
    // Ending by the signal itself stops a shell's loop too.
    static_cast<void>(std::signal(stop.signal, SIG_DFL));
    static_cast<void>(std::raise(stop.signal));
    return 128 + stop.signal;
  } catch (const unavailable& reason) {
    options.line.complain(reason.what());
    return unavailable_status;
  } catch (const std::exception& error) {
    options.line.complain(error.what());
    return 1;
  }
}
