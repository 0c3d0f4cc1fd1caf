// These scenarios check shard_lease.hpp and partition_lease.hpp.
#pragma once

#include "test/weak_memory/inbox_scenarios.hpp"
#include "test/weak_memory/library.hpp"
#include "test/weak_memory/scenario.hpp"

#include <array>

namespace weak_memory {

/// Up to three threads borrow a shard whose owner needs it too, and sleeps when it is refused.
///
/// Each holder must see what the last one wrote, and the owner must be woken both when the lease
/// comes back and when a borrower has left it work.
class lending final : public scenario {
 public:
  void thread(unsigned index) override {
    if (index < borrowers_) borrow(index);
    if (index == thread_count - 1) own();
  }

  void verify() override { RL_ASSERT(shard_.read() == uses_); }

 private:
  /// It stands in for the mailbox, when the owner sleeps.
  struct nothing_back {
    const weft::detail::shard_lease& lease;
    [[nodiscard]] bool empty() const { return !lease.is_back(); }
  };

  void use() {
    shard_.write(shard_.read() + 1);
    ++uses_;
    dawdle();
  }

  void borrow(unsigned index) {
    for (unsigned round = 0; round < 2; ++round) {
      dawdle();
      const auto may_overtake = [overtakes = coin()] { return overtakes; };
      if (coin() && !lease_.can_borrow(may_overtake)) continue;
      if (!lease_.borrow(may_overtake)) continue;
      use();
      const bool leaves_work = index == 0 && coin();
      work_left_ = work_left_ || leaves_work;
      if (lease_.give_back(leaves_work)) core_.wake();
    }
    --active_;
  }

  void own() {
    for (unsigned rounds = rl::rand(3); rounds > 0 || active_ > 0 || work_left_;) {
      if (rounds > 0) {
        --rounds;
        if (try_to_use()) continue;
      } else if (!work_left_) {
        give_way();
        continue;
      }
      do {
        core_.sleep_if_empty(nothing_back{lease_}, active_);
      } while (!lease_.is_back() || !try_to_use());
    }
  }

  bool try_to_use() {
    dawdle();
    if (!lease_.take()) return false;
    work_left_ = false;
    use();
    lease_.let_go();
    return true;
  }

  weft::detail::shard_lease lease_;
  sleeper core_;
  plain<unsigned> shard_;
  unsigned uses_ = 0;
  bool work_left_ = false;
  unsigned borrowers_ = 1 + rl::rand(thread_count - 1);
  unsigned active_ = borrowers_;
};

/// Four threads read and write one partition. A thread that grants calls runs them itself, or puts
/// them in a queue for any other.
///
/// Each call must run once, a write alone, and each must see what the calls before it did.
class partition_calls final : public scenario {
 public:
  void thread(unsigned index) override {
    for (call& each : calls_[index]) {
      dawdle();
      each.kind = coin() ? kind::read : kind::write;
      lease::calls granted;
      if (lease_.try_take(each.kind)) {
        run(each, granted);
      } else {
        lease_.line_up(each, granted);
      }
      see_to(std::move(granted));
      see_to(stealable_.take_all());
    }
  }

  void verify() override { RL_ASSERT(ran_ == thread_count * calls_each); }

 private:
  using kind = weft::detail::access_kind;
  static constexpr unsigned calls_each = 2;

  struct call {
    plain<call*> next;
    weft::detail::access_kind kind{};
  };
  using lease = weft::detail::partition_lease<call>;

  void run(call& own, lease::calls& granted) {
    RL_ASSERT(value_.read() == writes_);
    dawdle();
    if (own.kind == kind::write) value_.write(++writes_);
    ++ran_;
    lease_.release(own.kind, granted);
  }

  void see_to(lease::calls granted) {
    while (call* each = granted.pop_front()) {
      if (rl::rand(3) != 0) {
        run(*each, granted);
        continue;
      }
      stealable_.push(*each);
      dawdle();
      granted.append(stealable_.take_all());
    }
  }

  lease lease_;
  weft::detail::inbox<call> stealable_;
  std::array<std::array<call, calls_each>, thread_count> calls_;
  plain<unsigned> value_;
  unsigned writes_ = 0;
  unsigned ran_ = 0;
};

}  // namespace weak_memory
