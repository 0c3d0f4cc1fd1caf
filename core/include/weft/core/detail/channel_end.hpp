// A counted handle to one side of a channel's shared state.
#pragma once

#include <weft/core/detail/panic.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace weft::detail {

enum class side : unsigned char { sending, receiving };

/// `State` must provide `std::atomic<std::size_t>& ends(side)`, which counts a side's handles, and
/// `abandoned_by(side)`, which is called when that count reaches zero. The decrement is
/// acquire-release, so that call comes after every handle's last use.
template <class State, side Side>
class channel_end {
 public:
  channel_end() noexcept = default;
  explicit channel_end(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {
    if (state_) state_->ends(Side).fetch_add(1, std::memory_order_relaxed);
  }
  channel_end(const channel_end& other) noexcept : channel_end(other.state_) {}
  channel_end(channel_end&& other) noexcept = default;
  channel_end& operator=(channel_end other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~channel_end() {
    if (state_ && state_->ends(Side).fetch_sub(1, std::memory_order_acq_rel) == 1) {
      state_->abandoned_by(Side);
    }
  }

  [[nodiscard]] const std::shared_ptr<State>& shared() const noexcept {
    if (!state_) panic("a channel's end was used after it was moved from, or before it was set");
    return state_;
  }

  State& operator*() const noexcept { return *shared(); }
  State* operator->() const noexcept { return shared().get(); }

 private:
  std::shared_ptr<State> state_;
};

}  // namespace weft::detail
