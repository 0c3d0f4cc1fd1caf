// A whole program around a runtime: options, stop signals and the exit status.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/reactor/command_line.hpp>

#include <concepts>
#include <type_traits>

namespace weft {
namespace detail {
int run_program(command_line& options, int argc, const char* const* argv, function_ref<int()> body);
}

/// Parses the command line, runs `body` in a fiber pinned to core 0, and returns the exit status.
/// That is `body`'s `int`, or 0 if it returns void or throws a cancellation. It is 1 after any
/// other exception, which is reported in one line, and 2 after a bad option.
///
/// SIGINT or SIGTERM cancels that fiber, after `stop_delay`. Another such signal, a second or more
/// later, ends the process. `run` also raises the soft limit on descriptors to the hard one, and
/// keeps SIGPIPE and SIGXFSZ from ending the process.
template <std::invocable F>
int run(command_line& options, int argc, const char* const* argv, F&& body) {
  return detail::run_program(options, argc, argv, [&body]() -> int {
    if constexpr (std::is_void_v<std::invoke_result_t<F&>>) {
      body();
      return 0;
    } else {
      return body();
    }
  });
}

template <std::invocable F>
int run(int argc, const char* const* argv, F&& body) {
  command_line options;
  return run(options, argc, argv, body);
}

}  // namespace weft
