// A core's caches of stacks and of small blocks, and when to trim them.
#pragma once

#include <weft/core/time.hpp>
#include "core/src/memory/block_pool.hpp"
#include "core/src/memory/stack_pool.hpp"

namespace weft::detail {

class scheduler;

class core_memory {
 public:
  /// It only remembers `owner` and `loop`, which may still be under construction.
  core_memory(scheduler& owner, host& loop) noexcept : owner_(owner), stacks_(&loop) {}

  [[nodiscard]] stack_pool& stacks() noexcept { return stacks_; }
  [[nodiscard]] block_pool& blocks() noexcept { return blocks_; }

  /// A block of that size from this core's cache or from another's spare ones, or null.
  [[nodiscard]] void* take_block(std::size_t size) noexcept {
    void* const block = blocks_.take(size);
    return block != nullptr ? block : take_spare_block(size);
  }

  /// Arranges for cached stacks and blocks to be given back once they have gone unused for a while.
  void trim_later() noexcept;

  /// The loop calls `trim` at that time. A local timer would not do: caches belong to the thread,
  /// which uses them also while another core has borrowed its timers.
  [[nodiscard]] time_point next_trim() const noexcept { return next_trim_; }
  void trim() noexcept;

 private:
  void* take_spare_block(std::size_t size) noexcept;

  scheduler& owner_;
  time_point next_trim_ = never;
  bool giving_back_ = false;
  unsigned last_asked_ = 0;  // the core whose spare blocks were looked at last
  stack_pool stacks_;
  block_pool blocks_;
};

}  // namespace weft::detail
