// How many of a server's connections are open, on each core and in all.
//
// The acceptor alone counts those that begin. One that ends is counted on a cache line of the core
// that it was given to, which the acceptor reads only when it needs to know.
//
//   a connection that ends                  the acceptor, at its limit
//   1. counts itself                        1. resets `room_`, and sets `acceptor_waits_`
//   2. if `acceptor_waits_`, sets `room_`   2. counts again, and if it is still full, waits
//
// These accesses are sequentially consistent, so the acceptor sees the count or gets the event.
#pragma once

#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/event.hpp>

#include <atomic>
#include <cstddef>
#include <vector>

namespace weft::net::detail {

class connection_census {
 public:
  connection_census(unsigned cores, std::size_t most) : ended_(cores), begun_(cores), most_(most) {}

  /// Any fiber may call this.
  void end_on(unsigned core) noexcept {
    ++ended_[core].count;
    if (acceptor_waits_.load()) room_.set();
  }

  // The rest is for the acceptor.

  void begin_on(unsigned core) noexcept {
    ++begun_[core];
    ++open_at_most_;
  }

  [[nodiscard]] std::size_t open_on(unsigned core) const noexcept {
    return begun_[core] - ended_[core].count.load();
  }

  /// Waits until there is room for one more.
  result<void> wait_for_room() noexcept {
    result<void> waited;
    while (waited && is_full()) {
      room_.reset();
      acceptor_waits_.store(true);
      if (is_full()) waited = room_.wait();
      acceptor_waits_.store(false);
    }
    return waited;
  }

 private:
  struct alignas(weft::detail::cache_line) line {
    std::atomic<std::size_t> count{0};
  };

  bool is_full() noexcept {
    if (open_at_most_ < most_) return false;
    open_at_most_ = 0;
    for (unsigned core = 0; core < begun_.size(); ++core) open_at_most_ += open_on(core);
    return open_at_most_ >= most_;
  }

  std::vector<line> ended_;
  std::atomic<bool> acceptor_waits_{false};

  alignas(weft::detail::cache_line) std::vector<std::size_t> begun_;
  std::size_t most_;
  std::size_t open_at_most_ = 0;
  event room_;
};

}  // namespace weft::net::detail
