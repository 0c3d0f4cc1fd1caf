// One run of a runtime: its threads and their loops, from start to stop.
//
// Stopping: `stop` cancels the detached fibers, sets `stopping_` and rings every core. From then on
// each core that is about to sleep counts the fibers and posts, and the one that finds none left
// sets `finished_` and rings the rest. Both flags are sequentially consistent, and take the place
// of an inbox in mailbox.hpp's protocol.
#pragma once

#include <weft/core/counters.hpp>
#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/launch.hpp>
#include <weft/reactor/config.hpp>
#include <weft/reactor/detail/event_loop.hpp>

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

namespace weft::detail {

class blocking_pool;
class log_writer;
class poke_handler;

class cluster {
 public:
  /// Called on each core's own thread.
  using driver_factory = function_ref<std::unique_ptr<driver>(const config&)>;

  /// Returns when every core runs. If one cannot start, none does, and its exception comes out.
  /// `settings.cores` and `settings.backend` must be decided.
  cluster(const config& settings, driver_factory make_driver);
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;
  ~cluster();

  /// The caller's. On a plain thread, stops with a message that names `operation`.
  static cluster& current(const char* operation) noexcept {
    return event_loop::of(scheduler::required(operation)).owner();
  }

  /// From any thread, at any time: sends a message that has no caller. False if that cluster has
  /// finished, so that none of its cores will run anything again.
  static bool post_from_outside(std::uint64_t id, unsigned core, call_message& message) noexcept;

  /// Any thread, before `stop`: starts a fiber under `submitted`.
  void submit(new_fiber fiber, const spawn_options& options);

  /// Cancels detached fibers, waits until no fiber is left, and ends the threads.
  void stop() noexcept;

  /// For a core that has announced its sleep: whether it should leave its loop instead.
  [[nodiscard]] bool try_finish() noexcept;
  [[nodiscard]] bool finished() const noexcept { return finished_.load(); }

  /// Keeps the loops alive for a thread outside the cluster while it delivers a fiber: once that
  /// fiber has run, nothing else does.
  class visit {
   public:
    explicit visit(cluster& host) noexcept : visitors_(host.visitors_) { ++visitors_; }
    visit(const visit&) = delete;
    visit& operator=(const visit&) = delete;
    ~visit() { --visitors_; }

   private:
    std::atomic<unsigned>& visitors_;
  };

  [[nodiscard]] const config& settings() const noexcept { return settings_; }
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  [[nodiscard]] blocking_pool& blocking_threads() const noexcept { return *blocking_threads_; }
  [[nodiscard]] log_writer& log() const noexcept { return *log_; }
  [[nodiscard]] unsigned size() const noexcept { return settings_.cores; }
  [[nodiscard]] event_loop& loop(unsigned core) const noexcept { return *loops_[core]; }
  [[nodiscard]] std::vector<counter_values> counters() const;

  /// The parent of the fibers that `submit` starts.
  cancel_node submitted;

 private:
  struct launch_pad;

  void core_main(unsigned core, launch_pad& pad) noexcept;
  void join_threads() noexcept;
  [[nodiscard]] bool nothing_left() const noexcept;

  alignas(cache_line) config settings_;
  std::uint64_t id_;  // never reused, unlike an address
  std::unique_ptr<log_writer> log_;
  std::unique_ptr<blocking_pool> blocking_threads_;
  std::unique_ptr<poke_handler> poke_handler_;
  std::vector<std::unique_ptr<event_loop>> loops_;
  std::vector<std::thread> threads_;
  std::atomic<bool> stopping_{false};
  std::atomic<bool> finished_{false};

  alignas(cache_line) std::atomic<unsigned> visitors_{0};
  std::atomic<std::uint64_t> started_outside_{0};
};

/// Whether a fiber can leave a wait on another core than it began on.
inline bool fibers_move(const config& settings) noexcept {
  return settings.cores > 1 && (settings.steal != steal_mode::off || settings.chaos);
}

}  // namespace weft::detail
