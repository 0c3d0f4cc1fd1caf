// These scenarios check steal_queue.hpp.
#pragma once

#include "test/weak_memory/library.hpp"
#include "test/weak_memory/scenario.hpp"

#include <array>
#include <cstddef>

namespace weak_memory {

/// The owner pushes until the ring has wrapped twice, and sometimes pops. Two thieves steal, and a
/// fourth thread reads the size.
///
/// Each item must be taken once, with its data, and the size must never exceed what was pushed.
///
/// A slot must also be copied before it is reused. Relacy never lets a load read a store that comes
/// later in its schedule, so it cannot show a thief that copies too late. Instead a thief writes a
/// plain receipt before it steals, and the owner reads that receipt when it reuses the slot. That
/// is a data race unless the queue orders the two.
template <std::size_t Capacity>
class stealing final : public scenario {
 public:
  void thread(unsigned index) override {
    if (index == 0) {
      own();
    } else if (index <= thieves) {
      steal(index - 1);
    } else {
      watch();
    }
  }

  void verify() override {
    for (const item& each : items_) RL_ASSERT(each.taken);
    RL_ASSERT(queue_.size() == 0);
  }

 private:
  static constexpr unsigned thieves = 2;
  static constexpr unsigned attempts = 3;

  struct item {
    plain<bool> queued;
    bool taken = false;
    const plain<bool>* receipt = nullptr;
  };
  using queue = weft::detail::steal_queue<item, Capacity>;

  static void take(item& each) {
    RL_ASSERT(!each.taken && each.queued.read());
    each.taken = true;
    each.queued.write(false);
  }

  bool pop() {
    item* const each = queue_.pop();
    if (each != nullptr) take(*each);
    return each != nullptr;
  }

  void own() {
    for (std::size_t number = 0; number < items_.size(); ++number) {
      items_[number].queued.write(true);
      ++offered_;
      while (queue_.push(items_[number]) == 0) {
        if (coin()) pop();
      }
      if (number >= Capacity) {
        const item& replaced = items_[number - Capacity];
        RL_ASSERT(replaced.taken && (replaced.receipt == nullptr || replaced.receipt->read()));
      }
      if (rl::rand(4) == 0) pop();
    }
    while (pop()) {
    }
  }

  void steal(unsigned thief) {
    for (plain<bool>& receipt : receipts_[thief]) {
      dawdle();
      receipt.write(true);
      typename queue::batch room{};
      for (item* each : queue_.take_half(room)) {
        RL_ASSERT(each != nullptr);
        each->receipt = &receipt;
        take(*each);
      }
    }
  }

  void watch() {
    for (unsigned look = 0; look < attempts; ++look) {
      dawdle();
      const std::size_t size = queue_.size();
      RL_ASSERT(size <= offered_);
    }
  }

  queue queue_;
  std::array<item, 2 * Capacity + 1> items_;
  std::array<std::array<plain<bool>, attempts>, thieves> receipts_;
  std::size_t offered_ = 0;
};

/// This is the use that neighbourhood.hpp makes of the queue. The owner pushes, fences and looks
/// for a searcher, while the last searcher stops and looks at the queue.
///
/// The owner must see that nobody searches, or the searcher must see the item.
class backlog final : public scenario {
 public:
  void thread(unsigned index) override {
    if (index == 0) {
      queue_.push(item_);
      queue_.fence();
      if (searchers_.load(rl::mo_seq_cst, RL_INFO) == 0) noticed_ = true;
    } else if (index == 1) {
      searchers_.fetch_sub(1, rl::mo_seq_cst, RL_INFO);
      if (queue_.size() != 0) noticed_ = true;
    }
  }

  void verify() override { RL_ASSERT(noticed_); }

 private:
  weft::detail::steal_queue<int, 2> queue_;
  rl::atomic<int> searchers_{1};
  int item_ = 0;
  bool noticed_ = false;
};

}  // namespace weak_memory
