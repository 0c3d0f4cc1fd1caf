// The untyped halves of spawn and join.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/spawn_options.hpp>

#include <memory>

namespace weft::detail {

using new_fiber = std::unique_ptr<fiber_record>;

/// Applies the options, reserves a stack and counts the fiber: everything that can fail.
void prepare(fiber_record& fiber, const spawn_options& options, scheduler& here);

/// The same from any thread, with `base` as the default core. The caller counts the fiber.
void prepare_from_outside(fiber_record& fiber, const spawn_options& options, scheduler& base);

/// Puts a prepared fiber under `parent` and schedules it. It holds one reference to itself, and the
/// caller keeps `extra_references`.
void start(new_fiber fiber, cancel_node& parent, unsigned extra_references = 0) noexcept;

/// Launches a child of the caller, which keeps one reference. Returns the deadline passed on.
time_point launch_child(new_fiber fiber, const spawn_options& options);

void launch_detached(new_fiber fiber, const spawn_options& options);

/// Waits until `fiber` has finished, passing on the caller's cancellation, and its deadline if that
/// is earlier than `inherited`.
void await_finish(fiber_record& fiber, time_point inherited) noexcept;

/// Does nothing if `fiber` has finished.
void cancel_and_await(fiber_record& fiber) noexcept;

}  // namespace weft::detail
