#include <weft/core/once.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/wait.hpp>

#include <fmt/core.h>

#include <memory>

namespace weft {

void once_flag::take_turn(const char* operation, detail::function_ref<void()> work) {
  const detail::fiber_record* const self = &detail::running_fiber(operation);
  if (runner_ == self) {
    detail::panic(
        fmt::format("{} was called by its own initialiser, and would wait for itself", operation));
  }
  const auto turn = turn_.take(operation, 1);
  // A caller that gave up just as the work was done need not fail.
  if (!turn && done_.load(std::memory_order_acquire)) return;
  turn.value();
  const auto end_turn = [](once_flag* flag) {
    flag->runner_ = nullptr;
    flag->turn_.give(1);
  };
  const std::unique_ptr<once_flag, decltype(end_turn)> held(this);
  if (done_.load(std::memory_order_relaxed)) return;
  runner_ = self;
  work();
  done_.store(true, std::memory_order_release);
}

}  // namespace weft
