#include <weft/core/condition_variable.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>

namespace weft {

result<void> condition_variable::wait(std::unique_lock<mutex>& held) {
  if (!held) detail::panic("condition_variable::wait() needs its mutex locked");
  if (const auto allowed = detail::begin_operation("condition_variable::wait()"); !allowed) {
    return allowed;
  }
  // The mutex is released under the list's lock, so a notification that follows finds this waiter.
  detail::wake_guard listing(lock_);
  held.unlock();
  detail::waiter self;
  const auto notified = waiters_.wait(self, listing);
  if (!held.try_lock()) {
    const shield regardless;
    held.lock();
  }
  return notified;
}

void condition_variable::notify_one() noexcept {
  detail::wake_guard held(lock_);
  waiters_.grant_first(held);
}

void condition_variable::notify_all() noexcept {
  detail::wake_guard held(lock_);
  waiters_.grant_all(held);
}

}  // namespace weft
