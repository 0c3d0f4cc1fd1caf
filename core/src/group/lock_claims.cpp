#include <weft/core/detail/lock_claims.hpp>

#include "core/src/fiber/scheduler.hpp"
#include "core/src/group/lock_holder.hpp"

#include <new>

namespace weft::detail {

lock_claim* lock_claims::make(fiber_record& fiber) noexcept {
  try {
    if (fiber.holder == nullptr) fiber.holder = new lock_holder(fiber.home->groups().lifts);
    auto* const made = new lock_claim;
    made->holder = fiber.holder;
    fiber.holder->add_claim();
    return made;
  } catch (const std::bad_alloc&) {
    return nullptr;  // The lock works all the same, and the fiber still has its group's floor.
  }
}

void lock_claims::add(lock_claim& claim, wake_guard& held) noexcept {
  claims_.push_back(claim);
  if (pressing_ > 0) claim.holder->press(this, held);
}

void lock_claims::remove(lock_claim& claim) noexcept {
  claim.unlink();
  if (pressing_ > 0) claim.holder->relieve();
  claim.holder->drop_claim();
  delete &claim;
}

void lock_claims::remove_for_unlock(bool is_free) noexcept {
  const core_base* const here = core_base::current();
  const fiber_record* const self = here != nullptr ? here->running() : nullptr;
  const lock_holder* const own = self != nullptr ? self->holder : nullptr;
  if (own == nullptr && !is_free) return;
  // Claims are granted in their order.
  for (lock_claim* next = claims_.front(); next != nullptr && next->is_granted;) {
    lock_claim& each = *std::exchange(next, claims_.after(*next));
    if (!is_free && each.holder != own) continue;
    remove(each);
    if (!is_free) return;
  }
}

void lock_claims::press(wake_guard& held) noexcept {
  if (pressing_++ > 0) return;
  for (lock_claim* each = claims_.front(); each != nullptr; each = claims_.after(*each))
    each->holder->press(this, held);
}

void lock_claims::relieve() noexcept {
  if (--pressing_ > 0) return;
  for (lock_claim* each = claims_.front(); each != nullptr; each = claims_.after(*each))
    each->holder->relieve();
}

unsigned lock_claims::pressure_on(const lock_holder* holder) const noexcept {
  if (pressing_ == 0) return 0;
  unsigned count = 0;
  for (const lock_claim* each = claims_.front(); each != nullptr; each = claims_.after(*each))
    count += each->holder == holder ? 1 : 0;
  return count;
}

}  // namespace weft::detail
