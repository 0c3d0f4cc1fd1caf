#include "reactor/src/observe/crash_handler.hpp"

#include "core/src/fiber/scheduler.hpp"
#include "core/src/observe/backtrace.hpp"
#include "core/src/observe/standard_error.hpp"
#include "reactor/src/program/signal_action.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace weft::detail {
namespace {

/// Allocates nothing, since the fault may have come inside the allocator.
void announce_overflow(const fiber_record& fiber) noexcept {
  auto name = fiber.name;
  std::ranges::replace_if(name, [](char each) { return each > 0 && each < ' '; }, '?');
  const bool named = name[0] != '\0';
  std::array<char, 256> line{};
  const auto written = fmt::format_to_n(
      line.data(), line.size(),
      "weft: {}{}{} overflowed its stack of {} KiB: raise stack_size in its spawn options or in "
      "weft::config, or set WEFT_STACK_KIB\n",
      named ? "fiber \"" : "an unnamed fiber", name.data(), named ? "\"" : "",
      fiber.memory->size >> 10);
  write_last_words({line.data(), written.size});
}

void on_crash(int signal, siginfo_t* about, void* context) {
  const bool from_kernel = about->si_code > 0;
  if (from_kernel) backtrace::abandon();
  write_last_words();
  if (const scheduler* here = scheduler::current();
      here != nullptr && from_kernel && signal == SIGSEGV) {
    if (const fiber_record* fiber = here->fiber_guarded_by(about->si_addr)) {
      announce_overflow(*fiber);
    }
  }
  if (signal_action::pass_on(signal, about, context)) return;
  // On return the instruction faults again, so a core dump shows the right place. A breakpoint
  // may have been stepped over already.
  signal_action::withdraw(signal);
  if (!from_kernel || signal == SIGTRAP) std::ignore = std::raise(signal);
}

}  // namespace

crash_handler::crash_handler() {
  std::ranges::transform(crash_signals, actions_.begin(),
                         [](int signal) { return signal_action::shared(signal, on_crash); });
}

}  // namespace weft::detail
