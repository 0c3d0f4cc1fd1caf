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

bool waiter_list::has_other_than(const fiber_record* self) const noexcept {
  for (const waiter* each = front(); each != nullptr; each = waiters_.after(*each)) {
    if (each->ticket.fiber != self) return true;
  }
  return false;
}

}  // namespace weft::detail
