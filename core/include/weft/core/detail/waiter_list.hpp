// The one list of waiting fibers behind every lock, event and channel. Its owner guards it, and its
// own state, with a spin lock.
//
// The lock decides a wait. A waker grants it under the lock: it unlinks the waiter and hands over
// whatever was waited for. It wakes the fiber after unlocking. A fiber that is interrupted takes
// the lock too: if it is still linked it leaves, and nobody has its ticket; if not, it was granted,
// and stays for the wake that is on its way. So nothing that was handed over is ever dropped. A
// waker never touches the owner after unlocking, so the fiber that it wakes may destroy it at once.
// The waker may not, since a fiber that was being interrupted just then still takes the lock.
//
// A `select` waits on several lists with one ticket, so no one lock can decide. Its waiters are
// `contested`: granting one means winning the fiber's claim under the lock, and a waiter whose
// claim is gone is dropped. The fiber takes each of those locks again before it reads what it got.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/intrusive_list.hpp>
#include <weft/core/detail/intrusive_queue.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/detail/wait.hpp>
#include <weft/core/result.hpp>

#include <cstddef>
#include <cstdint>

namespace weft::detail {

struct waiter : list_link {
  detail::ticket ticket;
  waiter* next = nullptr;
  void* item = nullptr;    ///< What it offers, or where it takes delivery.
  std::size_t amount = 0;  ///< How much it wants.
  bool contested = false;
  bool granted = false;
  bool served = false;  ///< Set by a waker that handed something over, and did not only wake it.
};

/// Holds a spin lock, and wakes the waiters that were granted under it once it is released.
class wake_guard {
 public:
  /// State that only one core uses is not `shared`, and its lock is then not taken.
  explicit wake_guard(spin_lock& lock, bool shared = true) noexcept : lock_(&lock) {
    if (shared) lock.lock();
  }
  wake_guard(const wake_guard&) = delete;
  wake_guard& operator=(const wake_guard&) = delete;
  [[gnu::always_inline]] ~wake_guard() {
    if (lock_ != nullptr) unlock();
  }

  /// Releases the lock early, and returns it. It may be called only once.
  [[gnu::always_inline]] spin_lock* unlock() noexcept {
    spin_lock* const lock = std::exchange(lock_, nullptr);
    lock->unlock();
    while (const waiter* granted = to_wake_.pop_front()) {
      if (granted->contested) {
        make_ready(*granted->ticket.fiber);
      } else {
        hand_over(granted->ticket);
      }
    }
    return lock;
  }

  /// Interrupts the fiber of `sleeper`, which is in no `waiter_list`.
  void interrupt(waiter& sleeper) noexcept {
    sleeper.contested = true;
    if (sleeper.ticket.fiber->state.interrupt()) to_wake_.push_back(sleeper);
  }

 private:
  friend class waiter_list;

  spin_lock* lock_;
  intrusive_queue<waiter> to_wake_;
};

/// The start of every operation that may wait: spends budget, and says whether the fiber may go on.
inline result<void> begin_operation(const char* operation) noexcept {
  fiber_record& self = running_fiber(operation);
  self.waits_in = operation;
  // Before the operation, so that the fiber does not yield while it holds what it came for.
  spend_budget();
  return to_result(interruption(self));
}

/// Waiters are served first in, first out. The owner's lock must be held for every member.
class waiter_list {
 public:
  waiter_list() noexcept = default;
  waiter_list(const waiter_list&) = delete;
  waiter_list& operator=(const waiter_list&) = delete;
  ~waiter_list();

  [[nodiscard]] waiter* front() const noexcept { return waiters_.front(); }

  /// Whether a fiber other than `self` is waiting.
  [[nodiscard]] bool has_other_than(const fiber_record* self) const noexcept;

  /// Grants the first waiter that can still be had, and returns it. It is valid while `held` is.
  waiter* grant_first(wake_guard& held) noexcept {
    while (waiter* first = waiters_.pop_front()) {
      const claim_result claim = first->contested
                                     ? first->ticket.fiber->state.claim(first->ticket.generation)
                                     : claim_result::won_parked;
      if (claim == claim_result::lost) continue;
      if (claim == claim_result::won_parked) held.to_wake_.push_back(*first);
      first->granted = true;
      return first;
    }
    return nullptr;
  }

  void grant_all(wake_guard& held) noexcept {
    while (grant_first(held) != nullptr) {
    }
  }

  /// Queues the running fiber, releases the lock, and waits to be granted. If the wait fails,
  /// `after_leaving` runs under the lock: the waiters behind may now be able to go on.
  template <class F>
  result<void> wait(waiter& self, wake_guard& held, F after_leaving) noexcept {
    detail::wait waiting(running_fiber("waiting"));
    self.ticket = waiting.ticket();
    waiters_.push_back(self);
    spin_lock& lock = *held.unlock();
    return end_wait(waiting.block(), waiting, self, lock, after_leaving);
  }

  using step = function_ref<void(wake_guard&)>;

  /// What a wait can do beyond the usual.
  struct extras {  // NOLINT(cppcoreguidelines-pro-type-member-init): it has no default constructor
    bool goes_first = false;
    /// Whoever sets it must interrupt the fiber. That runs `on_alarm` under the lock, and waits on.
    const std::atomic<bool>* alarm = nullptr;
    step on_alarm;
  };

  result<void> wait(waiter& self, wake_guard& held, step after_leaving,
                    const extras& more) noexcept;

  void move_to_front(waiter& listed) noexcept {
    listed.unlink();
    waiters_.insert_after(nullptr, listed);
  }

  result<void> wait(waiter& self, wake_guard& held) noexcept {
    return wait(self, held, [](wake_guard& /*held*/) {});
  }

  /// Queues one of the waiters of a `select`, without waiting.
  void enlist(waiter& self, ticket contested) noexcept {
    self.ticket = contested;
    self.contested = true;
    self.granted = self.served = false;
    waiters_.push_back(self);
  }

 private:
  [[gnu::always_inline]] static result<void> end_wait(wait_status status, detail::wait& waiting,
                                                      waiter& self, spin_lock& lock,
                                                      const auto& after_leaving) noexcept {
    if (status == wait_status::woken) return {};
    wake_guard again(lock);
    if (self.granted) {
      again.unlock();
      waiting.block_regardless();
      return {};
    }
    self.unlink();
    after_leaving(again);
    return to_result(status);
  }

  intrusive_list<waiter> waiters_;
};

}  // namespace weft::detail
