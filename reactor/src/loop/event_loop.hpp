// One core: a scheduler, a driver and a mailbox, and the loop that serves them in turn.
#pragma once

#include "core/src/fiber/host.hpp"
#include "core/src/fiber/scheduler.hpp"
#include "reactor/src/io/driver.hpp"
#include "reactor/src/loop/balancer.hpp"
#include "reactor/src/loop/call_exchange.hpp"
#include "reactor/src/loop/group_runner.hpp"
#include "reactor/src/loop/idle_policy.hpp"
#include "reactor/src/loop/mailbox.hpp"
#include "reactor/src/partition/partition_runner.hpp"

#include <atomic>
#include <memory>

namespace weft::detail {

class cluster;
class diagnostics;

class event_loop final : public host {
 public:
  event_loop(cluster& owner, unsigned core, std::unique_ptr<driver> io,
             detail::diagnostics& observers);

  ~event_loop() override { take_back_stacks(); }

  static event_loop& of(const scheduler& fibers) noexcept {
    return static_cast<event_loop&>(fibers.host());
  }

  /// Makes this core take part in stealing. It must be called before `run`.
  void balance_with(std::unique_ptr<balancer> stealing) noexcept {
    balancer_ = std::move(stealing);
  }

  /// Runs the loop until the cluster has finished. It must be called on the driver's thread.
  void run() noexcept;

  /// Gives this core work for shard context. Any thread may call it.
  void post(call_message& message) noexcept;

  /// Makes this core answer the calls of `stuck` in its next turn, if it can borrow that shard.
  void answer_for(event_loop& stuck) noexcept { helped_ = &stuck; }

  /// Wakes the core if it sleeps. Any thread may call it. Returns true if this call was the one to
  /// wake it.
  bool wake() noexcept;

  /// Any core may call this for a core that is stuck. It signals that thread to call its driver's
  /// `poked`, unless a poke is on its way already.
  poke_outcome poke(time_point now) noexcept;

  /// The handler of that signal calls this.
  static void answer_poke() noexcept;

  time_point now() noexcept override { return io_->now(); }
  time_point checkpoint() noexcept override { return io_->checkpoint(); }
  void pass_time(time_point until) noexcept override { io_->pass_time(until); }
  [[nodiscard]] bool has_news() const noexcept override { return has_mail() || io_->has_news(); }
  void deliver(fiber_record& fiber) noexcept override;
  void deliver(stack& bundle) noexcept override;
  scheduler& peer(unsigned core) noexcept override;
  scheduler& random_peer() noexcept override;

  [[nodiscard]] unsigned core() const noexcept { return fibers_.settings().core; }
  [[nodiscard]] cluster& owner() const noexcept { return owner_; }
  [[nodiscard]] driver& io() const noexcept { return *io_; }

  /// Tells any thread when the present turn began, or `never` if the core has no work.
  [[nodiscard]] time_point busy_since() const noexcept { return busy_since_; }

  /// For this core only: whether its mailbox has anything that it can act on.
  [[nodiscard]] bool has_mail() const noexcept;

  [[nodiscard]] mailbox& mail() noexcept { return mail_; }
  [[nodiscard]] const mailbox& mail() const noexcept { return mail_; }
  [[nodiscard]] scheduler& fibers() noexcept { return fibers_; }
  [[nodiscard]] const scheduler& fibers() const noexcept { return fibers_; }
  [[nodiscard]] group_runner& groups() noexcept { return groups_; }
  [[nodiscard]] call_exchange& calls() noexcept { return calls_; }
  [[nodiscard]] partition_runner& partitions() noexcept { return partitions_; }
  /// For this core only. It is null while the core's mode is `off`.
  [[nodiscard]] balancer* stealing() const noexcept { return stealing_; }
  [[nodiscard]] detail::diagnostics& diagnostics() const noexcept { return diagnostics_; }

 private:
  void follow(steal_mode mode) noexcept;
  void collect(fiber_queue& arrived) noexcept;
  void take_back_stacks() noexcept;
  [[nodiscard]] bool another_core_sleeps() noexcept;
  [[nodiscard]] bool has_work(time_point now) noexcept;
  bool work(time_point now) noexcept;
  bool run_slice(time_point now) noexcept;
  void answer_calls() noexcept;
  void help_stuck_core() noexcept;
  void let_calls_gather() noexcept;
  void poke_at_random(time_point now) noexcept;
  void rest(time_point now) noexcept;
  [[nodiscard]] bool may_sleep() noexcept;
  void sleep(time_point now) noexcept;
  void post(fiber_record& fiber) noexcept;

  // Other cores read these, which are constant while they run.
  cluster& owner_;
  detail::diagnostics& diagnostics_;
  std::unique_ptr<driver> io_;
  std::unique_ptr<balancer> balancer_;

  mailbox mail_;
  scheduler fibers_;

  alignas(cache_line) std::atomic<time_point> poked_at_{};  // only limits the rate of pokes
  relaxed<time_point> busy_since_{never};
  idle_policy idle_;
  steal_mode mode_ = steal_mode::off;
  balancer* stealing_ = nullptr;
  event_loop* helped_ = nullptr;
  partition_runner partitions_{*this};
  call_exchange calls_{*this};
  group_runner groups_{*this};
};

}  // namespace weft::detail
