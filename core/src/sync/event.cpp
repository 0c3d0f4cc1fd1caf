#include <weft/core/event.hpp>

#include <mutex>

namespace weft {

void event::set() noexcept {
  detail::wake_guard held(lock_);
  set_ = true;
  waiters_.grant_all(held);
}

void event::reset() noexcept {
  const std::lock_guard held(lock_);
  set_ = false;
}

bool event::is_set() const noexcept {
  const std::lock_guard held(lock_);
  return set_;
}

result<void> event::wait() noexcept {
  if (const auto allowed = detail::begin_operation("event::wait()"); !allowed) return allowed;
  detail::wake_guard held(lock_);
  if (set_) return {};
  detail::waiter self;
  return waiters_.wait(self, held);
}

}  // namespace weft
