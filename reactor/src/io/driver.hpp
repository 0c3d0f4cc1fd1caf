// What a core needs from the kernel: the time, I/O, and somewhere to sleep. A loop uses nothing
// else of the outside world, so a driver that simulates these runs the real loop in virtual time.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/time.hpp>
#include <weft/reactor/detail/io_request.hpp>

#include <atomic>
#include <cstdint>

namespace weft::detail {

enum class poke_outcome : std::uint8_t {
  not_sent,
  sent,            ///< It arrives within microseconds.
  sent_for_later,  ///< It arrives once the owner has used a few milliseconds of CPU time.
};

/// What a core's thread has done since it started.
struct thread_usage {
  duration cpu_time{};
  long times_blocked = 0;
};

/// Only the owning core may call a member, unless its comment says otherwise. None of them runs
/// user code: fibers that they wake are added to `woken`, for the caller to schedule.
class driver {
 public:
  /// `shared`: whether other cores will call `cancel` and `reap`.
  explicit driver(bool shared) noexcept;
  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;
  virtual ~driver() = default;

  [[nodiscard]] virtual time_point now() noexcept { return std::chrono::steady_clock::now(); }

  /// These two implement `host::checkpoint` and `host::pass_time`.
  [[nodiscard]] virtual time_point checkpoint() noexcept { return now(); }
  virtual void pass_time(time_point /*until*/) noexcept {}

  /// It takes two system calls.
  [[nodiscard]] virtual thread_usage usage() noexcept;

  /// Whether the owner's thread is ready to run, and has not yet reached `cpu_time`. Any thread may
  /// ask, but it is slow.
  [[nodiscard]] virtual bool is_short_of(duration cpu_time) const;

  /// Whether `start` accepts file requests. If not, they run on the pool of file threads.
  [[nodiscard]] virtual bool takes_files() const noexcept { return true; }

  /// Starts `request`, and returns true if it has completed already. Otherwise the request's waiter
  /// will be woken exactly once.
  virtual bool start(io_request& request) noexcept = 0;

  /// Asks for `request` to end early. The waiting fiber calls this from any core, and must then
  /// wake the driver's core.
  virtual void cancel(io_request& request) noexcept = 0;

  /// Submits what has been started, and collects what has completed. Never waits.
  virtual void poll(fiber_queue& woken) noexcept = 0;

  /// Waits for a completion, a `wake` or `until`, and may return early. The caller must hold
  /// `completion_lock`.
  virtual void sleep(time_point until, fiber_queue& woken) noexcept = 0;

  /// Ends the present sleep, or else the next one. Any thread may call it.
  virtual void wake() noexcept = 0;

  /// Collects the completions that are visible already. Any core may call it while holding
  /// `completion_lock`.
  virtual void reap(fiber_queue& woken) noexcept = 0;

  /// False if `reap` would find nothing. Any core may ask, and need not write a cache line to do
  /// so.
  [[nodiscard]] virtual bool may_have_completions() const noexcept { return true; }

  /// Whether `poll` is known to have something to do. It makes no system call.
  [[nodiscard]] virtual bool has_news() const noexcept {
    return needs_poke() || may_have_completions();
  }

  /// Whether there are submissions or completions that only the owner's thread can process. Any
  /// core may ask.
  [[nodiscard]] virtual bool needs_poke() const noexcept { return false; }

  /// Makes the owner call `event_loop::answer_poke`, as soon as that harms none of its system
  /// calls. `still_stuck` says whether the owner is still in the turn that it was found in. Any
  /// core may call it.
  virtual poke_outcome poke(function_ref<bool()> /*still_stuck*/) noexcept {
    return poke_outcome::not_sent;
  }

  /// Like `poke`, but always uses the slow way, which is safe whatever the owner is doing. Any core
  /// may call it.
  virtual void poke_later() noexcept {}

  /// Does the work that `needs_poke` reports. Called in a signal handler on the owner's thread.
  virtual void poked() noexcept {}

  /// Whether movable fibers have requests in flight. Any core may ask, and the answer may be stale.
  [[nodiscard]] bool has_movable_waiters() const noexcept {
    return movable_started_.load(std::memory_order_relaxed) !=
           movable_ended_.load(std::memory_order_relaxed);
  }

  /// The kernel's id of the thread that made the driver.
  [[nodiscard]] int thread_id() const noexcept { return thread_id_; }

  /// Held by whoever collects completions. The owner also holds it from before it announces its
  /// sleep until it is awake, or a thief could take the completion that was to wake it.
  optional_lock completion_lock;

 protected:
  /// Each of these has one caller at a time.
  void count_started(const io_request& request) noexcept { count(movable_started_, request); }
  void count_ended(const io_request& request) noexcept { count(movable_ended_, request); }

 private:
  static void count(std::atomic<std::uint32_t>& total, const io_request& request) noexcept {
    if (request.movable) {
      total.store(total.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }
  }

  int thread_id_;
  std::atomic<std::uint32_t> movable_started_{0};
  std::atomic<std::uint32_t> movable_ended_{0};
};

}  // namespace weft::detail
