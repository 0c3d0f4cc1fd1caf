// Work that would block a core: a library with no fiber support, a slow system call.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/outcome.hpp>
#include <weft/core/result.hpp>

#include <concepts>
#include <cstdint>
#include <stop_token>

namespace weft {
namespace detail {

/// File operations have threads of their own, so that neither they nor the program's slow work can
/// hold up the other.
enum class pool_kind : std::uint8_t { program, files };

/// Fails only if `work`, which must not throw, has not run. `stop` may be null.
result<void> run_blocking(function_ref<void()> work, std::stop_source* stop,
                          pool_kind kind) noexcept;

template <class F>
auto blocking(F& work, std::stop_source* stop, pool_kind kind = pool_kind::program) {
  using value = value_of<F&>;
  outcome<value> returned;
  const auto ran = run_blocking([&] { returned.capture(work); }, stop, kind);
  return ran ? as_flat_result(returned) : failure_as<flat_result<value>>(ran.error());
}

}  // namespace detail

/// Suspends the fiber while `work` runs on a thread of the runtime's pool, and returns its value as
/// a `result` (a `result` is not wrapped again) or throws its exception. `work` may borrow the
/// fiber's locals, and runs on a plain thread.
///
/// If the fiber is cancelled or its deadline passes while `work` is still queued, `work` never runs
/// and the call fails with that error. Once `work` has started, the fiber waits for it.
template <std::invocable F>
auto blocking(F&& work) {
  return detail::blocking(work, nullptr);
}

/// Like `blocking` above, for work that can stop early. A stop is requested on the token if the
/// fiber is cancelled or its deadline passes.
template <std::invocable<std::stop_token> F>
  requires(!std::invocable<F>)
auto blocking(F&& work) {
  std::stop_source stop;
  auto with_token = [&] { return work(stop.get_token()); };
  return detail::blocking(with_token, &stop);
}

}  // namespace weft
