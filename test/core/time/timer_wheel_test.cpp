#include <weft/core/detail/timer_wheel.hpp>

#include "support/catch.hpp"

#include <algorithm>
#include <deque>
#include <random>
#include <vector>

namespace weft::test {
namespace {

using detail::timer_wheel;

struct timer : detail::timer_node {
  time_point deadline;
};

/// The wheel beside a plain list, which says what it should do.
class checked_wheel {
 public:
  void arm(time_point deadline) {
    timer& added = timers_.emplace_back();
    added.deadline = deadline;
    wheel_.arm(added, deadline);
    pending_.push_back(&added);
  }

  void cancel(std::size_t choice) {
    if (pending_.empty()) return;
    const auto chosen = pending_.begin() + static_cast<std::ptrdiff_t>(choice % pending_.size());
    REQUIRE(wheel_.cancel(**chosen));
    REQUIRE_FALSE(wheel_.cancel(**chosen));
    pending_.erase(chosen);
  }

  void advance_to(time_point now) {
    std::ranges::stable_sort(pending_, {}, [](const timer* each) { return due(*each); });
    if (!pending_.empty()) REQUIRE(wheel_.next_due() <= due(*pending_.front()));
    while (const detail::timer_node* fired = wheel_.pop_due(now)) {
      REQUIRE(fired == pending_.front());
      REQUIRE(pending_.front()->deadline <= now);
      pending_.pop_front();
    }
    if (!pending_.empty()) REQUIRE(due(*pending_.front()) > now);
    REQUIRE(wheel_.next_due() > now);
  }

  [[nodiscard]] std::size_t pending() const { return pending_.size(); }

 private:
  static time_point due(const timer& each) {
    const duration past_tick = each.deadline.time_since_epoch() % timer_wheel::resolution;
    if (past_tick == duration::zero()) return each.deadline;
    return deadline_after(timer_wheel::resolution - past_tick, each.deadline);
  }

  timer_wheel wheel_;
  std::deque<timer> timers_;
  std::deque<timer*> pending_;
};

TEST_CASE("far timers: the wheel keeps order across every level's boundary", "[core]") {
  checked_wheel wheel;
  wheel.arm(never);
  wheel.arm(deadline_after(duration::max(), time_point(duration(5))));
  std::vector<time_point> steps;
  for (unsigned bit = timer_wheel::tick_shift + 1; bit < 63; ++bit) {
    const time_point boundary(duration(std::int64_t{1} << bit));
    for (const duration offset : {-timer_wheel::resolution, duration(-1), duration(0), duration(1),
                                  timer_wheel::resolution}) {
      wheel.arm(boundary + offset);
      steps.push_back(boundary + offset);
    }
  }
  for (const time_point now : steps) wheel.advance_to(now);
  wheel.advance_to(never - duration(1));
  CHECK(wheel.pending() == 2);
}

TEST_CASE("the wheel agrees with a sorted list under random use", "[core]") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937_64 random(seed);
    const auto any_span = [&](unsigned bits) {
      const auto magnitude = 64 - bits + random() % bits;
      return duration(random() >> magnitude);
    };
    checked_wheel wheel;
    time_point now(any_span(60));
    for (int step = 0; step < 600; ++step) {
      wheel.arm(now + duration(1) + any_span(50));
      if (random() % 4 == 0) wheel.cancel(random());
      if (random() % 3 == 0) wheel.advance_to(now += any_span(44));
    }
  }
}

TEST_CASE("the wheel names the exact time of a far timer, and fires a past one next", "[core]") {
  timer_wheel wheel;
  timer far;
  const time_point deadline(timer_wheel::resolution * 123'456'789);
  CHECK(wheel.next_due() == never);
  wheel.arm(far, deadline);
  CHECK(wheel.next_due() == deadline);
  CHECK(wheel.pop_due(deadline) == &far);

  wheel.arm(far, time_point::min());
  CHECK(wheel.pop_due(deadline + timer_wheel::resolution) == &far);
}

TEST_CASE("deadlines saturate", "[core]") {
  const time_point start(duration(1000));
  CHECK(deadline_after(std::chrono::hours::max(), start) == never);
  CHECK(deadline_after(duration::max(), start) == never);
  CHECK(deadline_after(std::chrono::duration<double>(1e300), start) == never);
  CHECK(deadline_after(std::chrono::hours::min(), start) == start);
  CHECK(deadline_after(std::chrono::duration<double, std::nano>(1.2), start) ==
        start + duration(2));
}

}  // namespace
}  // namespace weft::test
