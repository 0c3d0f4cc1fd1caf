// A core's caches of stacks and of small blocks, and the timer that trims them.
#pragma once

#include <weft/core/detail/timer_wheel.hpp>
#include "core/src/memory/block_pool.hpp"
#include "core/src/memory/stack_pool.hpp"

namespace weft::detail {

class scheduler;

class core_memory {
 public:
  /// It only remembers `owner`, which may still be under construction.
  explicit core_memory(scheduler& owner) noexcept;

  [[nodiscard]] stack_pool& stacks() noexcept { return stacks_; }
  [[nodiscard]] block_pool& blocks() noexcept { return blocks_; }

  /// Arranges for cached stacks and blocks to be given back once they have gone unused for a while.
  void trim_later() noexcept;

 private:
  void trim() noexcept;

  scheduler& owner_;
  callback_timer trim_timer_;
  bool giving_back_ = false;
  stack_pool stacks_;
  block_pool blocks_;
};

}  // namespace weft::detail
