#include <weft/core/semaphore.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/mutex.hpp>
#include "core/src/group/lock_holder.hpp"

#include <limits>
#include <mutex>

namespace weft {
namespace {

using detail::lock_claim;
using detail::lock_claims;

/// Whether a fiber with that claim, or with none, lifts the holders while it waits.
bool presses(const lock_claim* claim) noexcept {
  return claim == nullptr || claim->presses;
}

}  // namespace

/// It adds the claim, whether or not the units can be had.
bool semaphore::take(std::size_t units, lock_claim* claim, detail::wake_guard& held) noexcept {
  const bool is_free = waiters_.front() == nullptr && units <= available_;
  if (is_free) available_ -= units;
  if (claim != nullptr) {
    claim->is_granted = is_free;
    claims_.add(*claim, held);
  }
  return is_free;
}

void semaphore::serve_waiters(detail::wake_guard& held) noexcept {
  while (waiters_.front() != nullptr && waiters_.front()->amount <= available_) {
    const detail::waiter& first = *waiters_.grant_first(held);
    available_ -= first.amount;
    auto* const claim = static_cast<lock_claim*>(first.item);
    if (claim != nullptr) claim->is_granted = true;
    if (presses(claim)) claims_.relieve();
  }
}

result<lock_claim*> semaphore::acquire_for(const char* operation, std::size_t units) noexcept {
  if (const auto allowed = detail::begin_operation(operation); !allowed) {
    return allowed.error();
  }
  lock_claim* const claim = lock_claims::make_for(detail::core_base::current()->running());
  detail::wake_guard held(lock_);
  if (take(units, claim, held)) return claim;
  detail::waiter self;
  self.amount = units;
  self.item = claim;
  const auto after_leaving = [this, claim](detail::wake_guard& again) {
    if (presses(claim)) claims_.relieve();
    if (claim != nullptr) claims_.remove(*claim);
    serve_waiters(again);
  };
  result<void> granted;
  if (claim == nullptr) {
    claims_.press(held);
    granted = waiters_.wait(self, held, after_leaving);
  } else {
    const detail::lock_holder::alarm lifted(detail::running_fiber(operation), &claims_,
                                            claims_.pressure_on(claim->holder));
    const auto press = [this, claim](detail::wake_guard& again) {
      claim->presses = true;
      claims_.press(again);
    };
    granted =
        waiters_.wait(self, held, after_leaving, {.alarm = &lifted.has_rung, .on_alarm = press});
  }
  if (!granted) return granted.error();
  return claim;
}

std::optional<lock_claim*> semaphore::try_take(std::size_t units) noexcept {
  const detail::core_base* const here = detail::core_base::current();
  lock_claim* const claim = lock_claims::make_for(here != nullptr ? here->running() : nullptr);
  detail::wake_guard held(lock_);
  if (take(units, claim, held)) return claim;
  if (claim != nullptr) claims_.remove(*claim);
  return std::nullopt;
}

result<semaphore::permit> semaphore::acquire(std::size_t units) noexcept {
  const auto claim = acquire_for("semaphore::acquire()", units);
  if (!claim) return claim.error();
  return permit(*this, units, *claim);
}

std::optional<semaphore::permit> semaphore::try_acquire(std::size_t units) noexcept {
  const auto claim = try_take(units);
  if (!claim) return std::nullopt;
  return permit(*this, units, *claim);
}

void semaphore::add_units(std::size_t units, std::size_t total) noexcept {
  if (units > total - available_)
    detail::panic("a mutex, shared_mutex or semaphore was released more often than it was taken");
  available_ += units;
}

void semaphore::release(std::size_t units) noexcept {
  end_permit(units, nullptr);
}

void semaphore::end_permit(std::size_t units, lock_claim* claim) noexcept {
  detail::wake_guard held(lock_);
  add_units(units, std::numeric_limits<std::size_t>::max());
  if (claim != nullptr) claims_.remove(*claim);
  serve_waiters(held);
}

void semaphore::unlock(std::size_t units, std::size_t total) noexcept {
  detail::wake_guard held(lock_);
  add_units(units, total);
  if (!claims_.empty()) claims_.remove_for_unlock(available_ == total);
  serve_waiters(held);
}

std::size_t semaphore::available() const noexcept {
  const std::lock_guard held(lock_);
  return available_;
}

result<void> detail::lock_units::take(const char* operation, std::size_t count) noexcept {
  const auto taken = units_.acquire_for(operation, count);
  return taken ? result<void>() : taken.error();
}

bool detail::lock_units::try_take(std::size_t count) noexcept {
  return units_.try_take(count).has_value();
}

}  // namespace weft
