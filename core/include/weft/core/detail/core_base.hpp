// The little of a core's scheduler that inline code in users' programs needs.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/relaxed.hpp>
#include <weft/core/time.hpp>

namespace weft::detail {
class core_base;
}

/// For `core_base::current` alone. It is initial-exec, so that a signal handler may read it.
extern "C" [[gnu::tls_model("initial-exec")]] __thread weft::detail::core_base* weft_thread_core;

namespace weft::detail {

[[noreturn, gnu::cold]] void refuse_on_plain_thread(const char* operation) noexcept;
[[noreturn, gnu::cold]] void refuse_other_core(const char* object) noexcept;
[[noreturn, gnu::cold]] void refuse_in_shard_context(const char* operation) noexcept;
[[noreturn, gnu::cold]] void refuse_without_shard(const char* operation) noexcept;
[[noreturn, gnu::cold]] void refuse_mobile(const char* operation,
                                           const fiber_record& self) noexcept;

/// Every one is the base of a `scheduler`.
class core_base {
 public:
  /// A fiber may complete this many operations without suspending, and then has to yield.
  static constexpr unsigned budget = 128;
  /// After every this many of them, it also yields if it has overrun its slice.
  static constexpr unsigned operations_per_look = 8;

  /// The calling thread's core, or null. The compiler cannot carry the answer across a switch.
#if defined(__x86_64__)
  static core_base* current() noexcept {
    core_base* here = nullptr;
    asm volatile("movq weft_thread_core@gottpoff(%%rip), %0\n\tmovq %%fs:(%0), %0" : "=r"(here));
    return here;
  }
#else
  [[gnu::noinline]] static core_base* current() noexcept {
    asm volatile("");  // This side effect keeps callers from reusing an earlier answer.
    return weft_thread_core;
  }
#endif

  /// The same, but on a plain thread it stops the program with a message that names `operation`.
  static core_base& required(const char* operation) noexcept {
    core_base* here = current();
    if (here == nullptr) refuse_on_plain_thread(operation);
    return *here;
  }

  /// The core whose shard the caller may use, which in a borrowed shard is not the thread's core.
  /// It also stops the program in a fiber that is declared mobile, and in a partition.
  static core_base& pinned(const char* operation) noexcept {
    core_base& here = required(operation);
    if (const fiber_record* self = here.running_; self != nullptr && self->declared_mobile) {
      refuse_mobile(operation, *self);
    }
    if (here.acts_for_ == nullptr) refuse_without_shard(operation);
    return *here.acts_for_;
  }

  /// Null in shard context. Another thread may call this, but may only compare the answer.
  [[nodiscard]] fiber_record* running() const noexcept { return running_; }

  void spend_budget() noexcept {
    if (--budget_left_ % operations_per_look == 0) [[unlikely]] {
      look_at_budget();
    }
  }

 private:
  friend class scheduler;

  core_base() noexcept = default;
  void look_at_budget() noexcept;

  relaxed<fiber_record*> running_;
  core_base* acts_for_ = this;  // Only shard context changes it.
  unsigned budget_left_ = budget;
};

/// Schedules a fiber that the caller holds, on that fiber's home core. Any thread may call it.
void make_ready(fiber_record& fiber) noexcept;
void make_ready(fiber_queue& fibers) noexcept;

/// A quicker `waiter.wake()`, for the only holder of a ticket whose fiber cannot give up its wait.
void hand_over(const ticket& waiter) noexcept;

/// Switches the running fiber out, and parks it unless its wait has been claimed or interrupted.
void park(const ticket& own) noexcept;

/// For a core: whether `now() >= deadline`. It is cheaper than that for a deadline that is far off.
[[nodiscard]] bool has_passed(time_point deadline) noexcept;

}  // namespace weft::detail
