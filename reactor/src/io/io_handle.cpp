#include <weft/reactor/detail/io_handle.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include "core/src/fiber/scheduler.hpp"

#include <mutex>

namespace weft::detail {

io_handle::use::use(const io_handle& handle, fiber_record* waiter) noexcept
    : handle_(handle), waiter_(waiter) {
  const std::lock_guard held(handle.lock_);
  if (!handle.fd_) return;
  fd_ = handle.fd_.get();
  handle.uses_.push_back(*this);
}

io_handle::use::~use() {
  if (fd_ < 0) return;
  wake_guard held(handle_.lock_);
  unlink();
  if (handle_.uses_.empty()) handle_.closers_.grant_all(held);
}

io_handle& io_handle::operator=(io_handle&& other) noexcept {
  descriptor taken = other.release();
  close();
  fd_ = std::move(taken);
  closing_.store(false, std::memory_order_relaxed);
  return *this;
}

result<std::size_t> io_handle::perform(io_request& request, stop_level stops_at) const noexcept {
  const use held(*this, &running_fiber("I/O"));
  if (held.fd() < 0) {
    spend_budget();
    return errc::closed;
  }
  request.fd = held.fd();
  auto outcome = detail::perform(request, stops_at, &closing_);
  if (!outcome && closing_.load(std::memory_order_relaxed)) return errc::closed;
  return outcome;
}

descriptor io_handle::retire() noexcept {
  wake_guard held(lock_);
  closing_.store(true, std::memory_order_relaxed);
  descriptor last = std::move(fd_);  // each use has its own copy of the number
  if (uses_.empty()) return last;

  constexpr const char* operation = "closing a socket or file that another fiber is using";
  running_fiber(operation).waits_in = operation;
  for (const use* each = uses_.front(); each != nullptr; each = uses_.after(*each)) {
    if (each->waiter_ != nullptr && each->waiter_->state.interrupt()) {
      make_ready(*each->waiter_);
    }
  }
  // This wait cannot fail, so it never comes back to the handle, which its owner may destroy as
  // soon as its own operation has ended.
  const shield regardless;
  waiter self;
  static_cast<void>(closers_.wait(self, held));
  return last;
}

descriptor io_handle::release() noexcept {
  const std::lock_guard held(lock_);
  if (!uses_.empty()) {
    panic("a socket or file was moved or released while another fiber was using it");
  }
  return std::move(fd_);
}

}  // namespace weft::detail
