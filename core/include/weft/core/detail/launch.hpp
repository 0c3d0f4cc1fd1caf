// The parts of spawn and join that are not templates.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/spawn_options.hpp>

#include <memory>

namespace weft::detail {

using new_fiber = std::unique_ptr<fiber_record>;

/// Applies the options, reserves a stack and counts the fiber: everything that can fail.
void prepare(fiber_record& fiber, const spawn_options& options, scheduler& here);

/// Like `prepare`, but any thread may call it, `base` is the default core, and the caller must
/// count the fiber.
void prepare_from_outside(fiber_record& fiber, const spawn_options& options, scheduler& base);

/// Puts a prepared fiber under `parent` and schedules it. It holds one reference to itself, and the
/// caller keeps `extra_references`.
void start(new_fiber fiber, cancel_node& parent, unsigned extra_references = 0) noexcept;

/// Launches a child of the calling fiber, which keeps one reference to it. Returns the deadline
/// that the child inherited.
time_point launch_child(new_fiber fiber, const spawn_options& options);

void launch_detached(new_fiber fiber, const spawn_options& options);

/// Waits until `fiber` has finished. It cancels `fiber` if the caller is cancelled, or if the
/// caller's deadline passes and is earlier than `inherited`, the deadline that `fiber` started
/// with.
void await_finish(fiber_record& fiber, time_point inherited) noexcept;

/// Does nothing if `fiber` has finished.
void cancel_and_await(fiber_record& fiber) noexcept;

}  // namespace weft::detail
