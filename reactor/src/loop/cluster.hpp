// One run of a runtime: its loops and what they share, from start to stop. What runs the loops is
// up to `threaded_cluster` or a simulation.
//
// Stopping: `begin_stop` cancels the detached fibers, sets `stopping_` and wakes every core. From
// then on each core that is about to sleep counts the fibers and posts, and the one that finds none
// left sets `finished_` and wakes the rest. Both flags are sequentially consistent, and take the
// place of an inbox in sleep_flag.hpp's protocol.
#pragma once

#include <weft/core/counters.hpp>
#include <weft/core/detail/launch.hpp>
#include <weft/reactor/config.hpp>
#include "reactor/src/loop/event_loop.hpp"
#include "reactor/src/loop/steal_switch.hpp"

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

namespace weft::detail {

class alarm_clock;
class blocking_pool;

class cluster {
 public:
  /// `settings.cores` and `settings.backend` must be decided. With a seed, it is simulated, and
  /// `host_name` may tell it from the simulation's others.
  explicit cluster(const config& settings, std::optional<std::uint64_t> seed = {},
                   const char* host_name = nullptr);
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;
  ~cluster();

  /// Call this for each core, and then `open`, before any loop runs. `alarm` may be null unless the
  /// cluster `has_thieves`.
  event_loop& add_loop(unsigned core, std::unique_ptr<driver> io, diagnostics& observers);
  void open(alarm_clock* alarm);

  /// Gives the caller's cluster. On a plain thread, it stops the program with a message that names
  /// `operation`.
  static cluster& current(const char* operation) noexcept {
    return event_loop::of(scheduler::required(operation)).owner();
  }

  /// Sends a message that has no caller, from any thread at any time. Returns false if that cluster
  /// has finished, so that none of its cores will run anything again.
  static bool post_from_outside(std::uint64_t id, unsigned core, call_message& message) noexcept;

  /// Starts a fiber under `submitted_root`. Any thread may call it before `begin_stop`.
  void submit(new_fiber fiber, const spawn_options& options);

  /// Cancels all fibers that are not shielded. The loops end once no fiber is left.
  void begin_stop() noexcept;

  /// Tells a core that has announced its sleep whether it should leave its loop instead.
  [[nodiscard]] bool try_finish() noexcept;
  [[nodiscard]] bool finished() const noexcept { return finished_.load(); }

  /// Keeps the loops alive for a thread outside the cluster while it delivers a fiber: once that
  /// fiber has run, nothing else does.
  class keep_alive {
   public:
    explicit keep_alive(cluster& host) noexcept : outside_users_(host.outside_users_) {
      ++outside_users_;
    }
    keep_alive(const keep_alive&) = delete;
    keep_alive& operator=(const keep_alive&) = delete;
    ~keep_alive() { --outside_users_; }

   private:
    std::atomic<unsigned>& outside_users_;
  };

  [[nodiscard]] const config& settings() const noexcept { return settings_; }
  [[nodiscard]] steal_switch& steal() noexcept { return steal_; }
  [[nodiscard]] const steal_switch& steal() const noexcept { return steal_; }
  [[nodiscard]] group_table& groups() noexcept { return groups_; }
  [[nodiscard]] bool simulated() const noexcept { return seed_.has_value(); }
  [[nodiscard]] std::uint64_t seed() const noexcept { return seed_.value_or(0); }
  /// A simulated program that has been killed can no longer use files.
  void mark_killed() noexcept { is_killed_ = true; }
  [[nodiscard]] bool is_killed() const noexcept { return is_killed_; }

  [[nodiscard]] const char* host_name() const noexcept { return host_name_; }
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  [[nodiscard]] blocking_pool& blocking_threads() const noexcept { return *blocking_threads_; }
  [[nodiscard]] blocking_pool& file_threads() const noexcept { return *file_threads_; }
  [[nodiscard]] unsigned size() const noexcept { return settings_.cores; }
  [[nodiscard]] event_loop& loop(unsigned core) const noexcept { return *loops_[core]; }
  [[nodiscard]] std::vector<counter_values> counters() const;
  [[nodiscard]] std::uint64_t fibers_submitted() const noexcept { return fibers_submitted_.load(); }

  /// The parent of the fibers that `submit` starts.
  [[nodiscard]] cancel_node& submitted_root() noexcept { return submitted_root_; }

 private:
  [[nodiscard]] bool nothing_left() const noexcept;

  alignas(cache_line) config settings_;
  std::uint64_t id_;  // never reused, unlike an address
  std::optional<std::uint64_t> seed_;
  const char* host_name_;
  bool is_killed_ = false;
  group_table groups_;
  std::unique_ptr<blocking_pool> blocking_threads_;
  std::unique_ptr<blocking_pool> file_threads_;
  std::vector<std::unique_ptr<event_loop>> loops_;
  std::atomic<bool> stopping_{false};
  std::atomic<bool> finished_{false};
  steal_switch steal_{*this, settings_.steal};

  alignas(cache_line) std::atomic<unsigned> outside_users_{0};
  std::atomic<std::uint64_t> fibers_submitted_{0};
  cancel_node submitted_root_;
  std::uint64_t posted_from_outside_ = 0;  // under the mutex of the directory of clusters
};

/// Whether the mode is anything but `off`, or may become so.
inline bool can_steal(const config& settings) noexcept {
  return stealing_available() && (settings.steal != steal_mode::off || settings.switchable);
}

/// Whether each core gets a balancer.
inline bool has_thieves(const config& settings) noexcept {
  return settings.cores > 1 && can_steal(settings);
}

/// Whether a fiber can ever leave a wait on another core than it began on.
inline bool fibers_move(const config& settings) noexcept {
  return has_thieves(settings) || (settings.cores > 1 && settings.chaos);
}

/// Whether cores may ever signal one another to enter their rings.
inline bool uses_pokes(const config& settings) noexcept {
  return settings.backend == backend::uring && (settings.chaos || has_thieves(settings));
}

}  // namespace weft::detail
