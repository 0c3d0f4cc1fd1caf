#include "compare/run/figures.hpp"

#include "common/statistics.hpp"

#include <numeric>

namespace weft::compare {
namespace {

struct latency_list {
  void add(const sample& next) {
    us.push_back(tools::in_microseconds(next.latency));
    if (!next.answered) ++unanswered;
    if (next.is_error) ++errors;
  }

  [[nodiscard]] class_figures figures() const {
    const double sum = std::accumulate(us.begin(), us.end(), 0.0);
    return {us.size(),
            unanswered,
            us.empty() ? 0 : sum / static_cast<double>(us.size()),
            tools::percentile(us, 0.5),
            tools::percentile(us, 0.99),
            tools::percentile(us, 0.999),
            tools::percentile(us, 1),
            errors};
  }

  std::vector<double> us;
  std::size_t unanswered = 0;
  std::size_t errors = 0;
};

void note_goodput(const schedule& planned, const std::vector<sample>& samples, duration warm_up,
                  run_figures& run) {
  const duration end = planned.requests.empty() ? warm_up : planned.requests.back().at;
  if (end <= warm_up) return;
  std::vector<double> latencies;
  double in_time = 0;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const sample& each = samples[index];
    if (!each.answered || each.is_error) continue;
    const duration due = planned.requests[index].at;
    if (due >= warm_up) latencies.push_back(tools::in_microseconds(each.latency));
    if (due + each.latency > warm_up && due + each.latency <= end) ++in_time;
  }
  run.goodput = in_time / std::chrono::duration<double>(end - warm_up).count();
  run.good_p99_us = tools::percentile(latencies, 0.99);
}

}  // namespace

run_figures summarise(const load& offered, const schedule& planned,
                      const std::vector<sample>& samples, duration warm_up) {
  std::vector<latency_list> classes(offered.classes.size());
  latency_list judged;
  std::vector<double> lags;
  lags.reserve(samples.size());
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const planned_request& request = planned.requests[index];
    lags.push_back(tools::in_microseconds(samples[index].lag));
    if (request.at < warm_up) continue;
    classes[request.kind].add(samples[index]);
    if (offered.classes[request.kind].judged) judged.add(samples[index]);
  }

  run_figures run;
  run.requests = samples.size();
  for (const latency_list& each : classes) run.classes.push_back(each.figures());
  run.judged = judged.figures();
  note_goodput(planned, samples, warm_up, run);
  for (const double each : curve_fractions)
    run.curve_us.push_back(tools::percentile(judged.us, each));
  if (!planned.requests.empty()) {
    // A run counts as overloaded if most requests queued for a good part of its length.
    const double length_us = tools::in_microseconds(planned.requests.back().at);
    run.overloaded =
        run.judged.p50_us - run.curve_us.front() > length_us / 10 || run.judged.unanswered > 0;
  }
  run.generator_lag_p99_us = tools::percentile(lags, 0.99);
  run.generator_lag_max_us = tools::percentile(lags, 1);
  return run;
}

}  // namespace weft::compare
