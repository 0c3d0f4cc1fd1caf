// These scenarios check fiber_state.hpp. A thread that must schedule a fiber runs it on the spot,
// so no run queue adds an ordering that could hide a missing one.
#pragma once

#include "test/weak_memory/library.hpp"
#include "test/weak_memory/scenario.hpp"

#include <array>
#include <cstdint>

namespace weak_memory {

/// A fiber makes two waits, as in wait.hpp, against a waker, a canceller and a census. It gives up
/// the first wait if it is cancelled, and only a wake ends the second.
///
/// The fiber must have one scheduler at a time, see its saved context and its waker's writes, end a
/// wait as woken exactly if the waker won, and reach its end.
class wake_claim final : public scenario {
 public:
  wake_claim() { state_.set_references(1); }

  void thread(unsigned index) override {
    if (index == 0) run_fiber();
    dawdle();
    if (index == 1) wake_both();
    if (index == 2 && has_canceller_) cancel();
    if (index == 3) take_census();
  }

  void verify() override {
    RL_ASSERT(wait_ == wait_count);
    RL_ASSERT(woken_ == delivered_);
  }

 private:
  using claim_result = weft::detail::claim_result;
  static constexpr unsigned wait_count = 2;

  void take_fiber() {
    RL_ASSERT(!in_use_ && wait_ < wait_count);
    in_use_ = true;
    context_.write(context_.read() + 1);
  }

  /// Returns false if the fiber is ready again.
  bool park(std::uint64_t generation) {
    context_.write(context_.read() + 1);
    in_use_ = false;
    return state_.park(generation);
  }

  void run_fiber() {
    do {
      take_fiber();
      if (started_ && state_.claimed(ticket_)) end_wait(true);
      started_ = true;
      if (wait_ == 0 && cancelled_.load(rl::mo_relaxed, RL_INFO) && !state_.claimed(ticket_)) {
        end_wait(state_.claim(ticket_) == claim_result::lost);
      }
    } while (wait_ < wait_count && !park(ticket_));
  }

  void end_wait(bool woken) {
    woken_[wait_] = woken;
    if (woken) RL_ASSERT(gifts_[wait_].read() == 1);
    ticket_ = state_.generation();
    RL_ASSERT(ticket_ == wait_ + 1);
    // A real ticket reaches its waker under a lock, for which this release stands.
    published_.store(++wait_, rl::mo_release, RL_INFO);
  }

  void wake(unsigned wait) {
    gifts_[wait].write(1);
    const claim_result claim = state_.claim(wait);
    delivered_[wait] = claim != claim_result::lost;
    if (claim == claim_result::won_parked) run_fiber();
  }

  void wake_both() {
    if (has_first_waker_) wake(0);
    // If the first wait never ends, Relacy reports this loop as a livelock.
    while (published_.load(rl::mo_acquire, RL_INFO) == 0) {
    }
    wake(1);
  }

  void cancel() {
    cancelled_.store(true, rl::mo_relaxed, RL_INFO);
    if (state_.interrupt()) run_fiber();
  }

  void take_census() {
    const auto generation = state_.borrow();
    if (!generation) return;
    take_fiber();
    if (!park(*generation)) run_fiber();
  }

  weft::detail::fiber_state state_;
  plain<int> context_;
  std::array<plain<int>, wait_count> gifts_;
  rl::atomic<bool> cancelled_{false};
  rl::atomic<unsigned> published_{0};

  bool has_first_waker_ = rl::rand(4) != 0;
  bool has_canceller_ = !has_first_waker_ || rl::rand(4) != 0;
  bool started_ = false;
  bool in_use_ = false;
  unsigned wait_ = 0;
  std::uint64_t ticket_ = 0;
  std::array<bool, wait_count> woken_{};
  std::array<bool, wait_count> delivered_{};
};

/// A fiber finishes while the owner of its handle joins it or lets it go, and while a census may
/// hold a third reference.
///
/// A joiner must get the result once, and the record must be destroyed once, after every use.
class join_and_release final : public scenario {
 public:
  join_and_release() {
    state_.set_references(2);
    if (has_census_) state_.retain();
  }

  void thread(unsigned index) override {
    if (index == 0) finish();
    if (index == 1 && joins_) join();
    if ((index == 1 && !joins_) || (index == 2 && has_census_)) use_and_release();
  }

  void verify() override {
    RL_ASSERT(results_taken_ == (joins_ ? 1 : 0));
    RL_ASSERT(destructions_ == 1);
  }

 private:
  void finish() {
    RL_ASSERT(record_.read() == 1);
    result_.write(1);
    const auto [joined, last_reference] = state_.finish();
    if (joined) {
      RL_ASSERT(joiner_.read() == 1 && !last_reference);
      take_result();
    } else if (last_reference) {
      destroy();
    }
  }

  void join() {
    joiner_.write(1);
    if (state_.finished() || !state_.join()) take_result();
  }

  void take_result() {
    RL_ASSERT(result_.read() == 1);
    ++results_taken_;
    use_and_release();
  }

  void use_and_release() {
    RL_ASSERT(record_.read() == 1);
    if (state_.release()) destroy();
  }

  void destroy() {
    record_.write(0);
    result_.write(0);
    joiner_.write(0);
    ++destructions_;
  }

  weft::detail::fiber_state state_;
  plain<int> record_{1};
  plain<int> result_;
  plain<int> joiner_;

  bool joins_ = coin();
  bool has_census_ = coin();
  int results_taken_ = 0;
  int destructions_ = 0;
};

}  // namespace weak_memory
