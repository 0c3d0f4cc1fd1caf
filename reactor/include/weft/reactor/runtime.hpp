// The runtime as a plain object. It takes over neither `main` nor the command line nor the stop
// signals: `weft::run` adds those.
#pragma once

#include <weft/core/counters.hpp>
#include <weft/core/detail/launch.hpp>
#include <weft/core/spawn_options.hpp>
#include <weft/reactor/config.hpp>

#include <concepts>
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace weft {
namespace detail {
class threaded_cluster;
struct runtime_access;
}  // namespace detail

/// A set of cores that can be started and stopped any number of times. Every member may be called
/// from any thread, except that the ones that block must not be called on the runtime's own cores.
class runtime {
 public:
  /// Throws `std::invalid_argument` for a setting that is out of range.
  explicit runtime(const config& settings = {});
  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  ~runtime();

  /// Starts the cores. False if they were running already. If it throws, nothing is left running.
  bool start();

  /// Cancels the submitted fibers and waits for them, then does the same for detached fibers, then
  /// ends the threads. Does nothing if the runtime is not running.
  void stop() noexcept;

  /// Cancels the submitted fibers, present and future, until the next `stop`. Does not wait. If the
  /// runtime is not running, the request holds for its next start.
  void request_stop() noexcept;

  /// Starts `body` in a fiber, by default pinned to core 0. Throws `std::logic_error` if the
  /// runtime is not running or is stopping. Waiting for the future blocks the calling thread.
  template <std::invocable F>
  auto submit(const spawn_options& options, F&& body) {
    using value = detail::value_of<std::decay_t<F>&>;
    std::promise<value> promise;
    auto future = promise.get_future();
    launch(detail::make_fiber<void>([this, promise = std::move(promise),
                                     work = std::optional(std::forward<F>(body))]() mutable {
             fulfil(std::move(promise), work);
             submitted_fiber_done();
           }),
           options);
    return future;
  }

  template <std::invocable F>
  auto submit(F&& body) {
    return submit(spawn_options{}, std::forward<F>(body));
  }

  /// Runs `body` in a fiber pinned to core 0, and blocks until it returns or throws. If the runtime
  /// is not running, it is started for this call and stopped afterwards.
  template <std::invocable F>
  auto run(F&& body) {
    refuse_own_core("runtime::run()");
    const std::unique_ptr<runtime, stopper> started_here(start() ? this : nullptr);
    detail::outcome<detail::value_of<F&>> returned;
    submit([&] { returned.capture(body); }).get();
    return returned.take();
  }

  /// Returns each core's counters. After a stop, it returns the final values of that run.
  [[nodiscard]] std::vector<counter_values> counters() const;

  /// These return what `metrics::text()` and `weft::dump_fibers()` do, or an empty string if the
  /// runtime is not running.
  [[nodiscard]] std::string metrics() const;
  [[nodiscard]] std::string dump_fibers() const;

  /// These do what the functions of the same names do on a core. The mode holds until the runtime
  /// stops. If the runtime is not running, setting throws `std::logic_error`.
  void set_steal_mode(steal_mode mode);
  [[nodiscard]] steal_mode current_steal_mode() const;

  /// The settings, with `cores` and `stack_size` filled in and, once started, `backend` too.
  [[nodiscard]] config settings() const;

 private:
  friend struct detail::runtime_access;

  struct stopper {
    void operator()(runtime* running) const noexcept { running->stop(); }
  };

  /// The closure is gone before the future is ready, so it may borrow from the future's owner.
  template <class T, class F>
  static void fulfil(std::promise<T> promise, std::optional<F>& work) noexcept {
    detail::outcome<T> outcome;
    outcome.capture(*work);  // NOLINT(bugprone-unchecked-optional-access): runs once
    work.reset();
    std::exception_ptr error;
    try {
      if constexpr (std::is_void_v<T>) {
        outcome.take();
        promise.set_value();
      } else {
        promise.set_value(outcome.take());
      }
    } catch (...) {
      error = std::current_exception();
    }
    if (error) promise.set_exception(std::move(error));
  }

  void launch(detail::new_fiber fiber, const spawn_options& options);
  [[nodiscard]] std::shared_ptr<detail::threaded_cluster> present_run() const;
  void submitted_fiber_done() noexcept;
  void refuse_own_core(const char* operation) const noexcept;

  std::mutex life_cycle_;     // held throughout `start` and `stop`
  mutable std::mutex state_;  // guards everything below, and is never held for long
  std::condition_variable all_done_;
  config settings_;
  std::shared_ptr<detail::threaded_cluster> cluster_;
  std::vector<counter_values> last_counters_;
  std::size_t submitted_ = 0;
  bool accepting_ = false;
  bool stop_requested_ = false;
};

/// `runtime::request_stop` for the caller's runtime: what SIGTERM does under `weft::run`.
void request_stop() noexcept;

/// Says whether the program is ready for clients, which the admin endpoint's `/readyz` reports. A
/// program that never calls it is ready from when it first waits for a client. None is ready while
/// it drains or stops.
void set_ready(bool ready) noexcept;

/// The settings of the caller's runtime, with `cores`, `stack_size` and `backend` filled in.
const config& current_config() noexcept;

/// Changes the steal mode of the caller's runtime. Each core follows when it next polls, and a
/// fiber yields so that its own core does at once. Throws `std::logic_error` if the runtime started
/// with `off` and is not `config::switchable`, or if this build has no stealing.
void set_steal_mode(steal_mode mode);

/// The mode that was last set. `current_config().steal` stays the one that the runtime started
/// with.
steal_mode current_steal_mode() noexcept;

/// Returns the counters of each core of the caller's runtime.
std::vector<counter_values> read_counters();

/// Lines that describe every fiber of the caller's runtime: name, core, what it waits for, for how
/// long, and its backtrace. It works even if other cores are stuck. It suspends the caller.
std::string dump_fibers();

}  // namespace weft
