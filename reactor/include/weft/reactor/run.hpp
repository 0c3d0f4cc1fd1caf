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

/// Parses the command line, runs `body` in a fiber pinned to core 0, and returns the exit status:
/// `body`'s `int` or 0; 1 after one line about an exception; 2 after a bad option.
///
/// SIGINT or SIGTERM cancels that fiber. Another one, a second or more later, ends the process.
/// It also raises the soft limit on descriptors to the hard one, and keeps SIGPIPE and
/// SIGXFSZ from ending the process.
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
