// What a core needs from the kernel: the time, I/O, and somewhere to sleep. A loop uses nothing
// else of the outside world, so a driver that makes these up runs the real loop in virtual time.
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
  sent_for_later,  ///< It arrives within milliseconds of the time that the owner computes.
};

/// Calls are for the owning core unless they say otherwise. None of them runs user code: fibers
/// that they wake are added to `woken`, for the caller to schedule.
class driver {
 public:
  /// `shared`: whether other cores will call `cancel` and `reap`.
  explicit driver(bool shared) noexcept;
  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;
  virtual ~driver() = default;

  [[nodiscard]] virtual time_point now() noexcept { return std::chrono::steady_clock::now(); }

  /// As in `host`.
  [[nodiscard]] virtual time_point checkpoint() noexcept { return now(); }
  virtual void pass_time(time_point /*until*/) noexcept {}

  /// If not, requests on files go to the threads for files, and never to `start`.
  [[nodiscard]] virtual bool takes_files() const noexcept { return true; }

  /// True if the outcome is there already. Otherwise the request's waiter will be woken once.
  virtual bool start(io_request& request) noexcept = 0;

  /// The waiting fiber, on any core: hurries a request. The owner must be woken afterwards.
  virtual void cancel(io_request& request) noexcept = 0;

  /// Submits what has been started, and collects what has completed. Never waits.
  virtual void poll(fiber_queue& woken) noexcept = 0;

  /// With `completion_lock` held: waits for a completion, a `wake` or `until`. May return early.
  virtual void sleep(time_point until, fiber_queue& woken) noexcept = 0;

  /// Any thread: ends the present or the next sleep.
  virtual void wake() noexcept = 0;

  /// Any core, with `completion_lock` held: collects the completions that it can see.
  virtual void reap(fiber_queue& woken) noexcept = 0;

  /// Any core: whether there is work that only the owner's thread can bring into view.
  [[nodiscard]] virtual bool needs_poke() const noexcept { return false; }

  /// Any core: has the owner call `event_loop::answer_poke`, as soon as that harms none of its
  /// system calls. `still_stuck` says whether the owner is still in the turn that it was found in.
  virtual poke_outcome poke(function_ref<bool()> /*still_stuck*/) noexcept {
    return poke_outcome::not_sent;
  }

  /// Any core: the same for an owner that may be doing anything.
  virtual void poke_later() noexcept {}

  /// In a signal handler on the owner's thread: does that work.
  virtual void poked() noexcept {}

  /// Any core. A hint, which may lag.
  [[nodiscard]] bool has_movable_waiters() const noexcept {
    return movable_started_.load(std::memory_order_relaxed) !=
           movable_ended_.load(std::memory_order_relaxed);
  }

  /// Of the thread that made the driver.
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
