#include "runner.hpp"

#include "common/interruption.hpp"

namespace weft::bench {
namespace {

void take_sample(const arm& source, workbench& bench, arm_result& into) {
  try {
    into.samples.push_back(source.measure(bench));
  } catch (const unavailable& reason) {
    into = {source.name, arm_state::skipped, reason.what()};
  } catch (const std::exception& error) {
    into = {source.name, arm_state::failed, error.what()};
  }
}

}  // namespace

row_result run_row(const row& work, unsigned repeats, workbench& bench) {
  row_result result{work.name, work.title, {}, {}};
  for (const arm& each : work.arms) result.arms.push_back({each.name});
  for (unsigned repeat = 0; repeat < (work.once ? 1 : repeats); ++repeat) {
    for (std::size_t turn = 0; turn < work.arms.size(); ++turn) {
      const std::size_t next = (repeat + turn) % work.arms.size();
      if (result.arms[next].state != arm_state::measured) continue;
      take_sample(work.arms[next], bench, result.arms[next]);
      tools::throw_if_interrupted();
    }
  }
  for (const comparison& each : work.comparisons) {
    result.comparisons.push_back(judge(each, result.arms));
  }
  return result;
}

}  // namespace weft::bench
