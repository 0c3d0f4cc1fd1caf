#include <weft/core/detail/nursery.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/wait.hpp>
#include "core/src/fiber/scheduler.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

cancel_node& open_node(nursery::kind inheritance, const char* operation) {
  fiber_record& creator = running_fiber(operation);
  return cancel_node::open(*creator.obeys,
                           inheritance == nursery::kind::enclosing ? &creator : nullptr,
                           inheritance == nursery::kind::shielded);
}

}  // namespace

nursery::nursery(kind inheritance, const char* operation, std::size_t most_members)
    : operation_(operation),
      node_(open_node(inheritance, operation)),
      deadline_(inheritance == kind::shielded ? never : running_fiber(operation).deadline),
      shielded_(inheritance == kind::shielded),
      places_(most_members) {}

nursery::~nursery() {
  if (pending_.load(std::memory_order_acquire) > 1) {
    raise(stop_level::cancel);
    wait_for_members();
  }
  if (failure_) report_unobserved("a set of fibers", failure_);
  node_.close();
}

void nursery::prepare_within_limit(fiber_record& fiber, const spawn_options& options) {
  constexpr const char* operation = "spawn() with most_fibers";
  places_.enter(operation, running_fiber(operation).limited_by == this).value();
  try {
    // A member that fails cancels the spawner, and gives it its place at the same moment.
    to_result(interruption(running_fiber(operation))).value();
    prepare(fiber, options, *scheduler::current());
  } catch (...) {
    places_.leave();
    throw;
  }
}

void nursery::launch(new_fiber fiber, const spawn_options& options) {
  if (places_.is_limited()) {
    prepare_within_limit(*fiber, options);
  } else {
    prepare(*fiber, options, scheduler::required("spawn()"));
  }
  const fiber_record* spawner = shielded_ ? nullptr : scheduler::current()->running();
  fiber->deadline = spawner != nullptr ? std::min(deadline_, spawner->deadline) : deadline_;
  fiber->member_of = this;
  if (places_.is_limited()) {
    fiber->limited_by = this;
  } else if (spawner != nullptr) {
    fiber->limited_by = spawner->limited_by;
  }
  pending_.fetch_add(1, std::memory_order_relaxed);
  start(std::move(fiber), node_);
}

void nursery::dismiss() noexcept {
  dismissed_.store(true, std::memory_order_relaxed);
  raise(stop_level::cancel);
}

bool nursery::excuses(const std::exception_ptr& error) const noexcept {
  return dismissed_.load(std::memory_order_relaxed) && is_cancellation(error);
}

void nursery::fail(std::exception_ptr error, std::string_view source) noexcept {
  if (failed_.exchange(true, std::memory_order_relaxed)) {
    report_unobserved(source, error);
    return;
  }
  failure_ = std::move(error);
  raise(stop_level::cancel);
}

void nursery::leave(fiber_record& member) noexcept {
  if (std::exception_ptr error = std::exchange(member.exception, nullptr);
      error && !excuses(error)) {
    fail(std::move(error), member.label());
  }
  if (places_.is_limited()) places_.leave();
  if (pending_.fetch_sub(1, std::memory_order_acq_rel) == 1) hand_over(owner_);
}

bool nursery::wait_for_members(time_point when, function_ref<void()> hurry) noexcept {
  // With no member there is nothing to wait for, and so no need for a fiber.
  if (pending_.load(std::memory_order_acquire) == 1) return false;
  wait waiting(operation_);
  owner_ = waiting.ticket();
  const bool late = pending_.fetch_sub(1, std::memory_order_acq_rel) != 1 &&
                    waiting.block_until(when, stop_level::none) != wait_status::woken;
  if (late) {
    hurry();
    waiting.block_regardless();
  }
  pending_.store(1, std::memory_order_relaxed);
  return late;
}

void nursery::join() {
  wait_for_members();
  failed_.store(false, std::memory_order_relaxed);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace weft::detail
