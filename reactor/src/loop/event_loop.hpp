// One core: a scheduler, a driver and a mailbox, and the loop that serves them in turn.
#pragma once

#include <weft/core/detail/host.hpp>
#include <weft/core/detail/scheduler.hpp>
#include "reactor/src/io/driver.hpp"
#include "reactor/src/loop/balancer.hpp"
#include "reactor/src/loop/mailbox.hpp"

#include <atomic>
#include <memory>

namespace weft::detail {

class cluster;

class event_loop final : public host {
 public:
  event_loop(cluster& owner, unsigned core, std::unique_ptr<driver> io);

  static event_loop& of(const scheduler& fibers) noexcept {
    return static_cast<event_loop&>(fibers.host());
  }

  /// Before `run`.
  void balance_with(std::unique_ptr<balancer> stealing) noexcept;

  /// On the driver's thread: turns until the cluster has finished.
  void run() noexcept;

  /// Any thread.
  void send(call_message& message) noexcept;

  /// This core: `target.send`, as one of a stream.
  void call(event_loop& target, call_message& message) noexcept;

  /// Any thread: wakes the core if it sleeps. True if this call was the one to wake it.
  bool ring() noexcept;

  /// Any core, for a core that is stuck: signals its thread to call its driver's `poked`, unless a
  /// poke is on its way already.
  poke_outcome poke(time_point now) noexcept;

  /// The signal handler.
  static void answer_poke() noexcept;

  time_point now() noexcept override { return io_->now(); }
  time_point checkpoint() noexcept override { return io_->checkpoint(); }
  void pass_time(time_point until) noexcept override { io_->pass_time(until); }
  void deliver(fiber_record& fiber) noexcept override;
  scheduler& peer(unsigned core) noexcept override;
  scheduler& random_peer() noexcept override;

  [[nodiscard]] cluster& owner() const noexcept { return owner_; }
  [[nodiscard]] driver& io() const noexcept { return *io_; }

  /// Any thread: when the present turn began, or `never` if the core has no work.
  [[nodiscard]] time_point busy_since() const noexcept { return busy_since_; }

  mailbox mail;
  scheduler fibers;

 private:
  void collect(fiber_queue& arrived) noexcept;
  [[nodiscard]] bool another_core_sleeps() noexcept;
  void work(time_point now) noexcept;
  void answer_calls() noexcept;
  void reply(call_message& answered) noexcept;
  void let_calls_gather() noexcept;
  void poke_at_random(time_point now) noexcept;
  void rest(time_point now) noexcept;
  void sleep(time_point now) noexcept;
  void post(fiber_record& fiber) noexcept;

  // Read by other cores, and constant while they run.
  alignas(cache_line) cluster& owner_;
  std::unique_ptr<driver> io_;
  std::unique_ptr<balancer> balancer_;

  alignas(cache_line) std::atomic<time_point> poked_at_{};  // only limits the rate of pokes
  relaxed<time_point> busy_since_{never};
  time_point idle_since_ = never;
  bool spinning_pays_ = false;
  push_history calls_sent_;
  push_history replies_sent_;
};

}  // namespace weft::detail
