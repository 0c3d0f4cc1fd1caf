// The steps that calls to shards and to partitions have in common.
#pragma once

#include <weft/core/detail/float_mode.hpp>
#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/wait.hpp>
#include "core/src/fiber/scheduler.hpp"

#include <fmt/core.h>

#include <exception>

namespace weft::detail {

/// The core of the running fiber, which a dump shows in `operation` from now on. It first lets the
/// loop destroy any foreign pointer of that core which the fiber has dropped, so it may suspend.
inline scheduler& calling_core(const char* operation) noexcept {
  fiber_record& self = running_fiber(operation);
  if (self.dropped_at_home) [[unlikely]] {
    self.dropped_at_home = false;
    self.home->defer();
  }
  self.waits_in = operation;
  return *self.home;
}

/// Sends `work` to the mailbox of `core`, and suspends until it has run. As with an inline call,
/// `work` computes in the caller's floating-point mode, and the caller gets what it does to that
/// mode. Throws `std::out_of_range` if there is no such core.
void call_by_message(scheduler& here, unsigned core, function_ref<void()> work);

/// While one lives, a pinned fiber has let go of its core's lease. So a long call that it runs on
/// another shard or on a partition does not hold up its own shard too. Its end may suspend.
class own_shard_released {
 public:
  explicit own_shard_released(scheduler& here) noexcept : here_(here) { here.shard().let_go(); }
  own_shard_released(const own_shard_released&) = delete;
  own_shard_released& operator=(const own_shard_released&) = delete;
  ~own_shard_released() {
    if (here_.running()->declared_mobile) return;
    if (!here_.shard().take(here_.meter().clock())) here_.yield();
  }

 private:
  scheduler& here_;
};

/// For the thread's own stack: runs `work` in `mode`, and returns the mode that it leaves behind.
inline float_mode run_in_mode(const scheduler& here, float_mode mode, const auto& work) noexcept {
  if (mode != here.loop_float_mode()) mode.apply();
  work();
  mode = float_mode::current();
  if (mode != here.loop_float_mode()) here.loop_float_mode().apply();
  return mode;
}

/// Throws the first `error` of the `parts`, and reports the next few, since nobody can catch them.
void throw_first_error(const auto& parts, const char* source) {
  constexpr std::size_t most_reported = 8;
  std::exception_ptr first;
  std::size_t others = 0;
  for (const auto& each : parts) {
    if (each.error && first && ++others <= most_reported) report_unobserved(source, each.error);
    if (!first) first = each.error;
  }
  if (others > most_reported) {
    report(fmt::format("{} had {} more exception(s)", source, others - most_reported));
  }
  if (first) std::rethrow_exception(first);
}

}  // namespace weft::detail
