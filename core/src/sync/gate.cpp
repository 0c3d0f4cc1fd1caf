#include <weft/core/gate.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>

#include <mutex>

namespace weft {

void gate::leave::operator()(gate* entered) const noexcept {
  detail::wake_guard held(entered->lock_);
  if (--entered->inside_ == 0) entered->waiters_.grant_all(held);
}

gate::~gate() {
  if (inside() == 0) return;
  detail::require_fiber("destroying a gate that has passes out");
  const shield regardless;
  static_cast<void>(drain());
}

result<gate::pass> gate::enter() noexcept {
  const std::lock_guard held(lock_);
  if (closed_) return errc::closed;
  ++inside_;
  return pass(this);
}

void gate::close() noexcept {
  const std::lock_guard held(lock_);
  closed_ = true;
}

result<void> gate::drain() noexcept {
  close();
  if (const auto allowed = detail::begin_operation("gate::drain()"); !allowed) return allowed;
  detail::wake_guard held(lock_);
  if (inside_ == 0) return {};
  detail::waiter self;
  return waiters_.wait(self, held);
}

std::size_t gate::inside() const noexcept {
  const std::lock_guard held(lock_);
  return inside_;
}

}  // namespace weft
