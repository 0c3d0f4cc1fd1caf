// Whether one core should keep the fibers that wake on it. Only that core uses it.
//
// A poll often brings a batch of requests, which looks like a backlog. If they are brief and the
// load is even, a thief gains nothing: waking it costs more than it could save, and its own clients
// will need it a moment later.
//
// Neighbours weigh the same figures at the same times, so they all share or all reserve. If only
// the busiest shared, its connections would flow one way until it was the idlest.
#pragma once

#include "reactor/src/loop/cluster.hpp"
#include "steal/src/neighbourhood.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace weft::detail {

class reservation_policy {
 public:
  reservation_policy(const event_loop& own, const neighbourhood& near) noexcept
      : own_(own), near_(near) {}

  void becomes_idle() noexcept { busy_since_ = never; }

  /// It is called at the end of each turn, with how long a fiber has lately run at a time.
  [[nodiscard]] bool should_reserve(duration usual_run, time_point now) noexcept {
    busy_since_ = std::min(busy_since_, now);
    const bool saturated = now - busy_since_ >= saturated_after;
    if (now >= (saturated ? weighed_at_ + saturated_after : next_weighing_)) weigh_neighbours(now);
    if (usual_run >= brief_run) return false;
    // A saturated core needs any time that another can spare, and cannot see beyond its neighbours.
    if (saturated) return evenness_ >= 0.85 && near_.size() == own_.owner().size();
    return evenness_ >= 0.5;
  }

 private:
  static constexpr duration brief_run = std::chrono::microseconds(16);
  static constexpr duration saturated_after = std::chrono::milliseconds(5);
  static constexpr duration between_weighings = std::chrono::milliseconds(20);

  void weigh_neighbours(time_point now) noexcept {
    weighed_at_ = now;
    next_weighing_ = now + between_weighings - now.time_since_epoch() % between_weighings;
    duration most_work{};
    duration least_work = duration::max();
    for (unsigned index = 0; index < near_.size(); ++index) {
      const event_loop& other = own_.owner().loop(near_.member(index));
      const duration so_far = other.fibers().meter().busy_time();
      const duration work = so_far - std::exchange(busy_times_[index], so_far);
      least_work = std::min(least_work, work);
      most_work = std::max(most_work, work);
    }
    evenness_ =
        static_cast<double>(least_work.count()) / static_cast<double>(most_work.count() + 1);
  }

  const event_loop& own_;
  const neighbourhood& near_;
  time_point busy_since_ = never;  // without a break
  time_point weighed_at_;
  time_point next_weighing_;
  std::array<duration, neighbourhood::largest> busy_times_{};  // at the last weighing
  double evenness_ = 0;  // the least work of any core before that, as a share of the most
};

}  // namespace weft::detail
