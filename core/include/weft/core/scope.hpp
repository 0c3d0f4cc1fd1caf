// Structured concurrency: fibers that cannot outlive a block.
#pragma once

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/nursery.hpp>
#include <weft/core/detail/outcome.hpp>
#include <weft/core/spawn_options.hpp>

#include <concepts>
#include <utility>

namespace weft {

/// What `with_scope` gives its body. The body and the scope's fibers may use it.
class scope {
 public:
  /// Starts `body` in a fiber of the scope. The fiber gets the scope's cancellation, and the
  /// earlier of the scope's deadline and the caller's. It fails by throwing, or by returning a
  /// `result` that is an error.
  ///
  /// It suspends only if the scope has a `fiber_limit`. It then throws `std::system_error`, and
  /// starts nothing, if the caller is cancelled or its deadline passes.
  template <std::invocable F>
  void spawn(const spawn_options& options, F&& body) {
    members_.spawn(options, std::forward<F>(body));
  }

  template <std::invocable F>
  void spawn(mobility kind, F&& body) {
    spawn(spawn_options{.mobility = kind}, std::forward<F>(body));
  }

  template <std::invocable F>
  void spawn(F&& body) {
    spawn(spawn_options{}, std::forward<F>(body));
  }

  /// Cancels the scope's fibers and its body. A fiber that then ends with `operation_canceled` does
  /// not count as failed, and neither does a body that returns void.
  void cancel() noexcept { members_.dismiss(); }

 private:
  template <std::invocable<scope&> F>
  friend auto with_scope(fiber_limit limit, F&& body);

  explicit scope(fiber_limit limit)
      : members_(detail::nursery::kind::enclosing, "with_scope()", limit.most_fibers) {}

  detail::nursery members_;
};

/// Runs `body(scope&)` on this fiber, waits for every fiber of the scope, and returns the body's
/// value. The first failure, of a fiber or the body, cancels the rest and is thrown here once they
/// have ended. A body that returns a `result` that is an error cancels them too, and that result is
/// returned. If the caller is cancelled, so are the fibers, and this call still waits for them.
///
/// The fibers may borrow anything that outlives this call. They must not borrow the body's own
/// locals, which are destroyed before the fibers are awaited.
template <std::invocable<scope&> F>
auto with_scope(fiber_limit limit, F&& body) {
  using value = detail::value_of<F&, scope&>;
  scope fibers(limit);
  detail::value_slot<value> returned;
  auto run = [&]() -> value {
    if constexpr (detail::is_result<value>) {
      value outcome = body(fibers);
      if (!outcome) fibers.cancel();
      return outcome;
    } else {
      return body(fibers);
    }
  };
  try {
    const detail::cancel_override inside(fibers.members_.node());
    returned.fill(run);
  } catch (...) {
    // A body that owes a value has failed even if it only threw the scope's own cancellation.
    if (!std::is_void_v<value> || !fibers.members_.excuses(std::current_exception())) {
      fibers.members_.fail(std::current_exception(), "a scope");
    }
  }
  fibers.members_.join();
  return returned.take();
}

template <std::invocable<scope&> F>
auto with_scope(F&& body) {
  return with_scope(fiber_limit(), std::forward<F>(body));
}

}  // namespace weft
