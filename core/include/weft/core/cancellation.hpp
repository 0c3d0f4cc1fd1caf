// Deadlines and cancellation. Both belong to the fiber, pass to the children that it spawns, and
// make its waits fail. Neither stops running code.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>

#include <utility>

namespace weft {
namespace detail {

class cancel_node;
class fiber_record;

/// Gives the running fiber another deadline until the end of a block.
class deadline_override {
 public:
  explicit deadline_override(time_point deadline) noexcept;
  deadline_override(const deadline_override&) = delete;
  deadline_override& operator=(const deadline_override&) = delete;
  ~deadline_override();

 private:
  fiber_record& fiber_;
  time_point outer_;
};

/// Returns the earlier of `deadline` and the running fiber's deadline. Outside a fiber, it stops
/// the program with a message that names `operation`.
time_point earlier_deadline(const char* operation, time_point deadline) noexcept;

/// Makes the running fiber obey another cancel node until the end of a block.
class cancel_override {
 public:
  explicit cancel_override(cancel_node& node) noexcept;
  cancel_override(const cancel_override&) = delete;
  cancel_override& operator=(const cancel_override&) = delete;
  ~cancel_override();

 private:
  fiber_record& fiber_;
  cancel_node* outer_;
};

}  // namespace detail

/// Fails with what a wait would fail with now: `operation_canceled` or `timed_out`. Never suspends.
result<void> check_cancelled() noexcept;

/// The calling fiber's deadline, or `never`.
time_point current_deadline() noexcept;

/// Runs `body` on this fiber. From `deadline` on, its waits and those of the fibers that it spawns
/// fail with `timed_out`. An earlier deadline that is already in force stays in force.
template <class F>
decltype(auto) with_deadline(time_point deadline, F&& body) {
  const detail::deadline_override tightened(detail::earlier_deadline("with_deadline()", deadline));
  return std::forward<F>(body)();
}

template <class F>
decltype(auto) with_timeout(time_span timeout, F&& body) {
  const detail::deadline_override tightened(
      detail::earlier_deadline("with_timeout()", deadline_after(timeout)));
  return std::forward<F>(body)();
}

/// Protects clean-up code. While a shield lives, this fiber and the fibers that it spawns see
/// neither the cancellation nor the deadline from outside. Both apply again when the shield ends. A
/// fiber that is spawned into a scope which was opened outside the shield is not shielded.
class [[nodiscard]] shield {
 public:
  shield();
  shield(const shield&) = delete;
  shield& operator=(const shield&) = delete;
  ~shield();

 private:
  detail::cancel_node& node_;
  detail::cancel_override obeying_;
  detail::deadline_override unlimited_{never};
};

}  // namespace weft
