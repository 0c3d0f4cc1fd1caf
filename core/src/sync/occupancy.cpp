#include <weft/core/detail/occupancy.hpp>

namespace weft::detail {

bool occupancy::has_room() const noexcept {
  return most_ == 0 || inside_ < most_ || inside_ <= inside_waiting_;
}

void occupancy::admit_first(wake_guard& held) noexcept {
  inside_waiting_ -= waiters_.grant_first(held)->amount;
  ++inside_;
}

void occupancy::admit_waiters(wake_guard& held) noexcept {
  while (waiters_.front() != nullptr && has_room()) admit_first(held);
}

void occupancy::set_limit(std::size_t most) noexcept {
  wake_guard held(lock_);
  most_ = most;
  admit_waiters(held);
}

result<void> occupancy::enter(const char* operation, bool is_inside,
                              const std::atomic<bool>* urgent) noexcept {
  if (const auto allowed = begin_operation(operation); !allowed) return allowed;
  wake_guard held(lock_);
  const bool all_would_wait = is_inside && inside_waiting_ + 1 >= inside_;
  if (all_would_wait || (waiters_.front() == nullptr && has_room())) {
    ++inside_;
    return {};
  }
  waiter self;
  self.amount = is_inside ? 1 : 0;
  inside_waiting_ += self.amount;
  const auto after_leaving = [&](wake_guard& /*again*/) { inside_waiting_ -= self.amount; };
  const auto push_in = [&](wake_guard& again) {
    waiters_.move_to_front(self);
    admit_first(again);
  };
  // The latest of those inside goes first, so a tree of work is walked in depth and stays narrow.
  return waiters_.wait(self, held, after_leaving,
                       {.goes_first = is_inside, .alarm = urgent, .on_alarm = push_in});
}

void occupancy::leave() noexcept {
  wake_guard held(lock_);
  --inside_;
  admit_waiters(held);
}

}  // namespace weft::detail
