#include <weft/core/detail/waiter_list.hpp>

#include <weft/core/detail/panic.hpp>

namespace weft::detail {

waiter_list::~waiter_list() {
  if (!waiters_.empty()) {
    panic(
        "a lock, event or channel was destroyed while a fiber was waiting for it: declare it "
        "before the tasks that use it, so that they end first");
  }
}

result<void> waiter_list::wait(waiter& self, wake_guard& held, step after_leaving,
                               const extras& more) noexcept {
  detail::wait waiting(running_fiber("waiting"));
  self.ticket = waiting.ticket();
  waiters_.insert_after(more.goes_first ? nullptr : waiters_.back(), self);
  spin_lock& lock = *held.unlock();
  waiting.abandon_on(more.alarm);
  wait_status status = waiting.block();
  waiting.abandon_on(nullptr);
  if (status == wait_status::cancelled && more.alarm != nullptr &&
      more.alarm->load(std::memory_order_relaxed)) {
    if (wake_guard again(lock); !self.granted) more.on_alarm(again);
    status = waiting.block();
  }
  return end_wait(status, waiting, self, lock, after_leaving);
}

bool waiter_list::has_other_than(const fiber_record* self) const noexcept {
  for (const waiter* each = front(); each != nullptr; each = waiters_.after(*each)) {
    if (each->ticket.fiber != self) return true;
  }
  return false;
}

}  // namespace weft::detail
