#include <weft/core/detail/launch.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/wait.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "core/src/group/lock_holder.hpp"
#include "core/src/memory/stack_depot.hpp"

#include <fmt/core.h>

namespace weft::detail {
namespace {

/// `has_no_core` says that the spawner is a mobile fiber, `parent`, or a call to a partition.
bool starts_mobile(const spawn_options& options, const fiber_record* parent,
                   bool has_no_core) noexcept {
  if (options.mobility == mobile) return true;
  if (options.core || !has_no_core) return false;
  if (options.mobility == pinned) {
    panic(
        fmt::format("{} is mobile, so it has no core of its own to pin a child to: name one with "
                    "weft::on_core()",
                    parent != nullptr ? parent->label() : "a partition"));
  }
  return true;
}

/// Returns the size class of the stack that the fiber needs.
unsigned apply(const spawn_options& options, fiber_record& fiber, scheduler& base, bool is_mobile) {
  fiber.declared_mobile = fiber.movable = is_mobile;
  fiber.home = options.core ? &base.checked_peer(*options.core) : &base;
  if (options.group) fiber.group = base.groups().checked(options.group->index());
  if (!options.name.empty()) options.name.copy(fiber.name.data(), fiber.name.size() - 1);
  return options.stack_size == 0 ? base.settings().stack_class
                                 : stack_class_for(options.stack_size);
}

void share_locks_of_spawner(fiber_record& fiber) noexcept {
  const scheduler* const here = scheduler::current();
  if (here == nullptr || &here->groups() != &fiber.home->groups()) return;
  const fiber_record* const spawner = here->running();
  if (spawner != nullptr && spawner->holder != nullptr) fiber.holder = spawner->holder->share();
}

}  // namespace

void prepare(fiber_record& fiber, const spawn_options& options, scheduler& here) {
  const fiber_record* parent = here.running();
  const bool is_mobile = starts_mobile(
      options, parent, parent != nullptr ? parent->declared_mobile : here.acts_for() == nullptr);
  fiber.group = here.acting_group();
  fiber.memory =
      &here.memory().stacks().reserve(apply(options, fiber, here.apparent_core(), is_mobile));
  fiber.memory->first_mode = float_mode::current();
  here.counters().add(counter::fibers_spawned);
}

void prepare_from_outside(fiber_record& fiber, const spawn_options& options, scheduler& base) {
  fiber.memory = &stack_depot::take(apply(options, fiber, base, options.mobility == mobile));
  fiber.memory->first_mode = float_mode::current();
}

void start(new_fiber fiber, cancel_node& parent, unsigned extra_references) noexcept {
  if (fiber->group == background_index) share_locks_of_spawner(*fiber);
  fiber->state.set_references(1 + extra_references);
  fiber->node.attach_to(parent);
  make_ready(*fiber.release());
}

time_point launch_child(new_fiber fiber, const spawn_options& options) {
  scheduler& here = scheduler::required("spawn()");
  prepare(*fiber, options, here);
  const fiber_record* parent = here.running();
  const time_point deadline = parent != nullptr ? parent->deadline : never;
  fiber->deadline = deadline;
  if (parent != nullptr) fiber->limited_by = parent->limited_by;
  fiber->node.remember();
  start(std::move(fiber), parent != nullptr ? *parent->obeys : here.cancel_root(), 1);
  return deadline;
}

void launch_detached(new_fiber fiber, const spawn_options& options) {
  scheduler& here = scheduler::required("spawn_detached()");
  prepare(*fiber, options, here);
  start(std::move(fiber), here.cancel_root());
}

void await_finish(fiber_record& fiber, time_point inherited) noexcept {
  wait waiting("task::join()");
  if (&waiting.fiber() == &fiber) panic(fmt::format("{} tried to join itself", fiber.label()));
  fiber.joiner = &waiting.fiber();
  if (fiber.state.finished() || !fiber.state.join()) {
    spend_budget();
    return;
  }
  // A child that has the deadline already should see a timeout, not a cancellation.
  const time_point deadline = waiting.fiber().deadline;
  if (waiting.block_until(deadline < inherited ? deadline : never, stop_level::cancel) !=
      wait_status::woken) {
    fiber.node.raise(stop_level::cancel);
    waiting.block_regardless();
  }
}

void cancel_and_await(fiber_record& fiber) noexcept {
  if (fiber.state.finished()) return;
  running_fiber("destroying a task that has not finished");
  fiber.node.raise(stop_level::cancel);
  await_finish(fiber, never);
}

}  // namespace weft::detail
