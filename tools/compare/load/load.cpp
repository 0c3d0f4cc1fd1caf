#include "compare/load/load.hpp"

#include <weft/reactor/shard_of.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

namespace weft::compare {
namespace {

/// Returns the running sums of the Zipf weights. They are cached, since a million take a while to
/// work out.
const std::vector<double>& zipf_sums(unsigned count, double exponent) {
  static std::map<std::pair<unsigned, double>, std::vector<double>> known;
  std::vector<double>& sums = known[{count, exponent}];
  for (double sum = 0; sums.size() < count; sums.push_back(sum)) {
    sum += std::pow(static_cast<double>(sums.size() + 1), -exponent);
  }
  return sums;
}

class planner {
 public:
  planner(const load& offered, const schedule_shape& shape)
      : offered_(offered),
        shape_(shape),
        random_(shape.seed),
        keys_(zipf_sums(offered.keys, offered.key_exponent)),
        connections_(zipf_sums(shape.connections, offered.connection_exponent)) {
    for (const request_class& each : offered.classes) {
      classes_.push_back(each.share + (classes_.empty() ? 0 : classes_.back()));
    }
  }

  schedule draw() {
    using seconds = std::chrono::duration<double>;
    std::exponential_distribution gap(shape_.requests_per_second);
    schedule planned{.connections = shape_.connections, .requests = {}};
    for (seconds at(gap(random_)); at < shape_.length; at += seconds(gap(random_))) {
      planned_request& next = planned.requests.emplace_back();
      next.at = std::chrono::duration_cast<duration>(at);
      const bool hot = fraction() < offered_.hot_share.value_or(offered_.hot_connection_share);
      next.connection = pick_connection(hot, next.at);
      next.kind = offered_.hot_apart ? static_cast<unsigned>(!hot) : pick(classes_);
      next.key = pick_key();
      next.work_us = pick_work(offered_.classes[next.kind]);
    }
    return planned;
  }

 private:
  double fraction() { return std::uniform_real_distribution()(random_); }
  unsigned below(unsigned bound) { return std::uniform_int_distribution(0U, bound - 1)(random_); }

  unsigned pick(const std::vector<double>& sums) {
    return static_cast<unsigned>(std::ranges::lower_bound(sums, fraction() * sums.back()) -
                                 sums.begin());
  }

  unsigned pick_key() {
    if (!offered_.hot_home_share || shape_.cores == 1) return 1 + pick(keys_);
    const bool hot = fraction() < *offered_.hot_home_share;
    for (;;) {
      const unsigned key = 1 + pick(keys_);
      if ((shard_of(std::to_string(key), shape_.cores) == 0) == hot) return key;
    }
  }

  unsigned pick_connection(bool hot, duration at) {
    // A core that has no connection takes no part.
    const unsigned cores = std::min(shape_.cores, shape_.connections);
    if (!offered_.hot_share) return hot ? 0 : pick(connections_);
    const auto hot_core = static_cast<unsigned>(at / offered_.hot_for % cores);
    const unsigned core = hot || cores == 1 ? hot_core : (hot_core + 1 + below(cores - 1)) % cores;
    return core + cores * below((shape_.connections - core + cores - 1) / cores);
  }

  unsigned pick_work(const request_class& kind) {
    constexpr double longest_draw_us = 100'000;
    const double sigma = kind.log_normal_sigma;
    double factor = 1;
    if (kind.exponential) factor = std::exponential_distribution()(random_);
    if (sigma > 0) factor = std::lognormal_distribution(-sigma * sigma / 2, sigma)(random_);
    return static_cast<unsigned>(std::lround(
        std::min(kind.mean_work_us * factor, std::max(kind.mean_work_us, longest_draw_us))));
  }

  const load& offered_;
  const schedule_shape& shape_;
  std::mt19937_64 random_;
  const std::vector<double>& keys_;
  const std::vector<double>& connections_;
  std::vector<double> classes_;
};

}  // namespace

schedule plan(const load& offered, const schedule_shape& shape) {
  return planner(offered, shape).draw();
}

double zipf_top_share(unsigned count, double exponent) {
  return 1 / zipf_sums(count, exponent).back();
}

}  // namespace weft::compare
