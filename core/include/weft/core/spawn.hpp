// Starting fibers, and collecting their results.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/launch.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/spawn_options.hpp>

#include <concepts>
#include <utility>

namespace weft {

/// The handle of a child fiber. Destroying or overwriting it cancels the fiber and waits for it, so
/// a child may borrow whatever outlives its handle.
template <class T = void>
class [[nodiscard]] task {
 public:
  task() noexcept = default;
  task(detail::fiber_with_result<T>& fiber, time_point deadline) noexcept
      : fiber_(&fiber), deadline_(deadline) {}
  task(task&& other) noexcept
      : fiber_(std::exchange(other.fiber_, nullptr)), deadline_(other.deadline_) {}
  task& operator=(task&& other) noexcept {
    task taken(std::move(other));
    std::swap(fiber_, taken.fiber_);
    std::swap(deadline_, taken.deadline_);
    return *this;
  }
  ~task() {
    if (fiber_ == nullptr) return;
    detail::cancel_and_await(*fiber_);
    fiber_->node.forget();
    fiber_->value.reset();
    fiber_->release();
  }

  /// Waits for the fiber, then returns its value or throws its exception, leaving this handle
  /// empty. If the caller is cancelled or misses its deadline, the fiber is cancelled and this call
  /// still waits for it.
  T join() {
    if (fiber_ == nullptr) detail::panic("join() of an empty task: a task can be joined once");
    detail::await_finish(*fiber_, deadline_);
    auto* fiber = std::exchange(fiber_, nullptr);
    fiber->node.forget();
    const detail::record_reference reference(fiber);
    return fiber->take_result();
  }

  /// Makes the present and future waits of the fiber and its descendants fail, also if the fiber
  /// itself has ended. Does not wait, and may be called from any thread, though not during another
  /// use of this handle.
  void cancel() noexcept {
    if (fiber_ != nullptr) fiber_->node.raise(detail::stop_level::cancel);
  }

  /// Whether the handle has a fiber that is still to be joined.
  [[nodiscard]] bool joinable() const noexcept { return fiber_ != nullptr; }

  /// Whether the fiber has ended.
  [[nodiscard]] bool done() const noexcept { return fiber_ == nullptr || fiber_->state.finished(); }

 private:
  detail::fiber_with_result<T>* fiber_ = nullptr;
  time_point deadline_ = never;  // the one that the fiber inherited
};

/// Starts `body` in a child fiber, which inherits the caller's deadline and cancellation. Never
/// suspends. Throws `std::system_error` if no stack can be reserved.
template <std::invocable F>
auto spawn(const spawn_options& options, F&& body) {
  using value = detail::value_of<std::decay_t<F>&>;
  auto fiber = detail::make_fiber<value>(std::forward<F>(body));
  auto& record = *fiber;
  return task<value>(record, detail::launch_child(std::move(fiber), options));
}

template <std::invocable F>
auto spawn(mobility kind, F&& body) {
  return spawn(spawn_options{.mobility = kind}, std::forward<F>(body));
}

template <std::invocable F>
auto spawn(F&& body) {
  return spawn(spawn_options{}, std::forward<F>(body));
}

/// Starts `body` in a fiber that belongs to the runtime: it has no deadline, and is cancelled and
/// awaited when the runtime stops. It must own what it uses. An exception from it, or a `result`
/// that is an error, is reported.
template <std::invocable F>
void spawn_detached(const spawn_options& options, F&& body) {
  detail::launch_detached(detail::make_fiber<void>(std::forward<F>(body)), options);
}

template <std::invocable F>
void spawn_detached(mobility kind, F&& body) {
  spawn_detached(spawn_options{.mobility = kind}, std::forward<F>(body));
}

template <std::invocable F>
void spawn_detached(F&& body) {
  spawn_detached(spawn_options{}, std::forward<F>(body));
}

}  // namespace weft
