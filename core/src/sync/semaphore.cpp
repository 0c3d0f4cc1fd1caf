#include <weft/core/semaphore.hpp>

#include <weft/core/detail/panic.hpp>

#include <limits>
#include <mutex>

namespace weft {

bool semaphore::take(std::size_t units) noexcept {
  if (waiters_.front() != nullptr || units > available_) return false;
  available_ -= units;
  return true;
}

void semaphore::serve_waiters(detail::wake_guard& held) noexcept {
  while (waiters_.front() != nullptr && waiters_.front()->amount <= available_) {
    available_ -= waiters_.grant_first(held)->amount;
  }
}

result<semaphore::permit> semaphore::acquire_for(const char* operation,
                                                 std::size_t units) noexcept {
  if (const auto allowed = detail::begin_operation(operation); !allowed) {
    return allowed.error();
  }
  detail::wake_guard held(lock_);
  if (!take(units)) {
    detail::waiter self;
    self.amount = units;
    const auto granted =
        waiters_.wait(self, held, [this](detail::wake_guard& again) { serve_waiters(again); });
    if (!granted) return granted.error();
  }
  return permit(*this, units);
}

std::optional<semaphore::permit> semaphore::try_acquire(std::size_t units) noexcept {
  const std::lock_guard held(lock_);
  if (!take(units)) return std::nullopt;
  return permit(*this, units);
}

void semaphore::release(std::size_t units) noexcept {
  give_back(units, std::numeric_limits<std::size_t>::max());
}

void semaphore::give_back(std::size_t units, std::size_t total) noexcept {
  detail::wake_guard held(lock_);
  if (units > total - available_)
    detail::panic("a mutex, shared_mutex or semaphore was released more often than it was taken");
  available_ += units;
  serve_waiters(held);
}

std::size_t semaphore::available() const noexcept {
  const std::lock_guard held(lock_);
  return available_;
}

}  // namespace weft
