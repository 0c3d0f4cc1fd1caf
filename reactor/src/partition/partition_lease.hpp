// The right to run calls on one partition: one write at a time, or any number of reads.
//
// One word holds the flags `writing` and `waiting`, and the number of reads that have the lease.
// A call that cannot have the lease at once is pushed to `arrivals_`, and then sets `waiting`. That
// keeps later calls from overtaking it. No thread waits: the call is handed, with the lease, to
// whichever thread *grants* it.
//
// A thread grants when its own change leaves the word at exactly `waiting`. Only one change can do
// that, and nothing else can take the lease until that thread has acted. It clears `waiting`, and
// then takes the arrivals. So it finds each arrival, or `waiting` is set again afterwards.
//
// The arrivals of one round go as two batches: all the reads together, and then the writes one by
// one. Later calls wait for the next round, so neither kind can starve the other.
//
// Every change of the word that takes the lease acquires, and every change that gives it up
// releases. `writes_` belongs to the thread that grants or writes.
#pragma once

#include <weft/core/detail/intrusive_queue.hpp>
#include <weft/reactor/detail/partition_table.hpp>
#include "core/src/support/inbox.hpp"

#include <atomic>
#include <cstdint>

namespace weft::detail {

/// A `Call` has a `next` link and a `kind`. Any thread may use it. The functions that take
/// `granted` add to it the calls that hold the lease from now on, which the caller must see to.
template <class Call>
class partition_lease {
 public:
  using calls = intrusive_queue<Call>;

  [[nodiscard]] bool try_take(access_kind kind) noexcept {
    const std::uint32_t obstacles = kind == access_kind::read ? writing | waiting : ~0U;
    std::uint32_t word = 0;  // guessing saves reading the line once before writing it
    while (!word_.compare_exchange_weak(word, word + share_of(kind), std::memory_order_acquire,
                                        std::memory_order_relaxed)) {
      if ((word & obstacles) != 0) return false;
    }
    return true;
  }

  /// It touches the partition after another thread may have run `call`.
  void line_up(Call& call, calls& granted) noexcept {
    arrivals_.push(call);
    if (word_.fetch_or(waiting, std::memory_order_acq_rel) == 0) grant(granted);
  }

  /// Unless it grants, it does not touch the partition after the lease is free.
  void release(access_kind kind, calls& granted) noexcept {
    if (kind == access_kind::write && !writes_.empty()) {
      granted.push_back(*writes_.pop_front());
    } else if (drop(share_of(kind))) {
      grant(granted);
    }
  }

 private:
  static constexpr std::uint32_t writing = 1;
  static constexpr std::uint32_t waiting = 2;
  static constexpr std::uint32_t one_read = 4;

  static std::uint32_t share_of(access_kind kind) noexcept {
    return kind == access_kind::read ? one_read : writing;
  }

  /// True if the caller must grant.
  bool drop(std::uint32_t share) noexcept {
    return word_.fetch_sub(share, std::memory_order_acq_rel) - share == waiting;
  }

  void grant(calls& granted) noexcept {
    if (!writes_.empty()) {
      // This round's reads are over. `waiting` stays set, for the next round's arrivals.
      word_.fetch_add(writing, std::memory_order_relaxed);
      return granted.push_back(*writes_.pop_front());
    }
    do {
      word_.exchange(writing, std::memory_order_acquire);
      if (begin_round(granted)) return;
    } while (drop(writing));
  }

  /// False if no call has arrived.
  bool begin_round(calls& granted) noexcept {
    std::uint32_t reads = 0;
    for (calls arrived = arrivals_.take_all(); Call* call = arrived.pop_front();) {
      if (call->kind == access_kind::read) reads += one_read;
      (call->kind == access_kind::read ? granted : writes_).push_back(*call);
    }
    if (reads == 0) {
      if (writes_.empty()) return false;
      granted.push_back(*writes_.pop_front());
    } else {
      if (!writes_.empty()) word_.fetch_or(waiting, std::memory_order_relaxed);
      word_.fetch_add(reads - writing, std::memory_order_release);
    }
    return true;
  }

  std::atomic<std::uint32_t> word_{0};
  inbox<Call> arrivals_;
  calls writes_;  // of the present round, and not yet granted
};

}  // namespace weft::detail
