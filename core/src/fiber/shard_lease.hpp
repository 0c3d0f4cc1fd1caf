// The right to run code on one core's shard, which other cores may borrow.
//
// It is one word with two flags. `held` says that some thread has the lease. `wanted` says that the
// owner, which is the shard's own core, must have it next.
//
//   the owner                                 a borrower
//   take       sets `held`, or sets `wanted`  borrow     sets `held`, unless a flag is set
//              if another thread has it       give_back  clears `held`, and then wakes the owner
//   let_go     clears both                               if `wanted` is set
//
// Nobody waits for the lease. A refused borrower sends a message, and a refused owner does other
// work or sleeps. Borrowers cannot starve the owner, because `wanted` keeps them away. Only an
// owner that is stuck may be overtaken, and `wanted` then stays set.
//
// `is_back` takes the place of an inbox in sleep_flag.hpp's protocol, and `give_back` that of the
// push, so those two are sequentially consistent. Taking and borrowing acquire what the last holder
// released.
#pragma once

#include <atomic>

namespace weft::detail {

class shard_lease {
 public:
  /// For the owner. After a refusal, it is woken when the lease comes back.
  [[nodiscard]] bool take() noexcept {
    unsigned word = 0;
    while (!word_.compare_exchange_weak(word, (word & held) != 0 ? held | wanted : held,
                                        std::memory_order_acquire, std::memory_order_relaxed)) {
    }
    return (word & held) == 0;
  }

  /// For the owner, after `take`. No other thread changes the word in between.
  void let_go() noexcept { word_.store(0, std::memory_order_release); }

  /// Whether the lease is free and waits for its owner.
  [[nodiscard]] bool is_back() const noexcept { return word_.load() == wanted; }

  /// Whether `borrow` would succeed at this moment.
  [[nodiscard]] bool can_borrow(const auto& may_overtake) const noexcept {
    return is_open(word_.load(std::memory_order_relaxed), may_overtake);
  }

  /// `may_overtake()` is asked only if the lease is free but wanted.
  [[nodiscard]] bool borrow(const auto& may_overtake) noexcept {
    unsigned word = word_.load(std::memory_order_relaxed);
    do {
      if (!is_open(word, may_overtake)) return false;
    } while (!word_.compare_exchange_weak(word, word | held, std::memory_order_acquire,
                                          std::memory_order_relaxed));
    return true;
  }

  /// `left_work` says that the borrower has left the owner something to do. Returns true if the
  /// caller must wake the owner.
  [[nodiscard]] bool give_back(bool left_work) noexcept {
    if (left_work) word_.fetch_or(wanted, std::memory_order_relaxed);
    return (word_.fetch_sub(held) & wanted) != 0;
  }

 private:
  static constexpr unsigned held = 1;
  static constexpr unsigned wanted = 2;

  static bool is_open(unsigned word, const auto& may_overtake) noexcept {
    return word == 0 || (word == wanted && may_overtake());
  }

  std::atomic<unsigned> word_{0};
};

}  // namespace weft::detail
