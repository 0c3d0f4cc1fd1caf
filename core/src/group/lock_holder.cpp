#include "core/src/group/lock_holder.hpp"

#include <mutex>

namespace weft::detail {

lock_holder::alarm::alarm(fiber_record& self, const void* awaited,
                          unsigned pressing_already) noexcept
    : holder_(*self.holder) {
  ticket.fiber = &self;
  item = const_cast<void*>(awaited);
  const std::lock_guard held(holder_.lock_);
  has_rung.store(holder_.pressing_ > pressing_already, std::memory_order_relaxed);
  holder_.alarms_.push_back(*this);
}

lock_holder::alarm::~alarm() {
  const std::lock_guard held(holder_.lock_);
  unlink();
}

bool lock_holder::is_pressed() noexcept {
  const std::lock_guard held(lock_);
  return pressing_ > 0;
}

void lock_holder::press(const void* lock, wake_guard& held) noexcept {
  const std::lock_guard own(lock_);
  if (pressing_++ == 0 && fibers_ > 0) lifts_->fetch_add(1, std::memory_order_release);
  for (alarm* each = alarms_.front(); each != nullptr; each = alarms_.after(*each)) {
    if (each->item != lock && !each->has_rung.exchange(true, std::memory_order_relaxed))
      held.interrupt(*each);
  }
}

void lock_holder::relieve() noexcept {
  const std::lock_guard held(lock_);
  --pressing_;
}

lock_holder* lock_holder::share() noexcept {
  const std::lock_guard held(lock_);
  if (claims_ == 0) return nullptr;
  ++fibers_;
  return this;
}

void lock_holder::add_claim() noexcept {
  const std::lock_guard held(lock_);
  ++claims_;
}

void lock_holder::drop_claim() noexcept {
  std::unique_lock held(lock_);
  const bool was_last = --claims_ + fibers_ == 0;
  held.unlock();
  if (was_last) delete this;
}

/// The runtime, and so `lifts_`, may end before the last permit does.
void lock_holder::fiber_ends() noexcept {
  std::unique_lock held(lock_);
  const bool was_last = --fibers_ + claims_ == 0;
  held.unlock();
  if (was_last) delete this;
}

}  // namespace weft::detail
