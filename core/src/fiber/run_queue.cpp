// The parts of the run queue that a program with one group does not need at every switch.
#include "core/src/fiber/run_queue.hpp"

#include "core/src/group/lock_holder.hpp"

namespace weft::detail {

void run_queue::share_through(shared_run_queue* queue) noexcept {
  if (queue == shared_) return;
  fiber_record* const latest = take_slot();
  fiber_queue waiting;
  for_each_group(other_lanes_ | only(default_index), [&](group_index group) {
    while (fiber_record* fiber = pop_movable(lane_of(group), group)) waiting.push_back(*fiber);
  });
  shared_ = queue;
  while (fiber_record* fiber = waiting.pop_front()) push_back(*fiber);
  if (latest != nullptr) push_next(*latest);
}

group_index run_queue::lane_for(const fiber_record& fiber) noexcept {
  if (fiber.group == default_index ||
      (fiber.group == background_index && lock_holder::is_lifted(fiber))) {
    return default_index;
  }
  other_lanes_ |= only(fiber.group);
  return fiber.group;
}

void run_queue::sort_in(fiber_record& fiber) noexcept {
  const group_index group = lane_for(fiber);
  push_to(lane_of(group), group, fiber);
}

void run_queue::keep(fiber_record& fiber) noexcept {
  if (fiber.group == direct_group_) return push_next(fiber);
  lane& own = lane_of(lane_for(fiber));
  own.pinned.push_front(fiber);
  ++own.private_size;
}

group_set run_queue::ready_groups(bool unpinned) noexcept {
  group_set ready = slot_taken() ? only(active_group_) : 0;
  for_each_group(other_lanes_ | only(default_index), [&](group_index group) {
    if (size_of(lane_of(group), group) == 0) {
      other_lanes_ &= ~only(group);
    } else if (!unpinned || has_movable(lane_of(group), group)) {
      ready |= only(group);
    }
  });
  return ready;
}

/// `to` must be empty.
void run_queue::move_lane(lane& from, lane& to) noexcept {
  to.pinned.append(std::move(from.pinned));
  to.movable.append(std::move(from.movable));
  to.private_size = std::exchange(from.private_size, 0);
  to.pinned_first = from.pinned_first;
}

void run_queue::activate(group_index group) noexcept {
  if (group == active_group_) return;
  if (fiber_record* latest = take_slot()) push_back(*latest);
  // While a lane is active, fibers come into it without `lane_for`.
  other_lanes_ |= only(active_group_) & ~only(default_index);
  move_lane(active_, inactive_[active_group_]);
  move_lane(inactive_[group], active_);
  active_group_ = group;
  direct_group_ = group == background_index ? most_groups : group;
}

void run_queue::lift_lock_holders(std::uint64_t lifts) noexcept {
  if (lifts == lifts_seen_) return;
  lifts_seen_ = lifts;
  lane& own = lane_of(background_index);
  fiber_queue waiting;
  while (!own.pinned.empty()) waiting.push_back(*pop_private(own, own.pinned));
  while (fiber_record* fiber = pop_movable(own, background_index)) waiting.push_back(*fiber);
  while (fiber_record* fiber = waiting.pop_front()) push_back(*fiber);
}

}  // namespace weft::detail
