// Virtual CPUs that take turns on one thread, in the order of one virtual clock.
//
// Each has a stack for its loop, and runs until it asks to go on at a later time. That may be in
// the middle of a fiber, so what is saved is whichever stack it is on.
#pragma once

#include <weft/core/time.hpp>
#include "core/src/fiber/context.hpp"
#include "core/src/memory/stack_pool.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace weft::detail {

class scheduler;

class virtual_machine : private context_switcher {
 public:
  static constexpr unsigned no_cpu = ~0U;

  virtual_machine();
  virtual_machine(const virtual_machine&) = delete;
  virtual_machine& operator=(const virtual_machine&) = delete;
  ~virtual_machine();

  /// Adds a CPU that is due to run `program`, and returns its number. That may be the number of one
  /// that has ended.
  unsigned add_cpu(std::function<void()> program);

  /// Runs until no CPU is due by `limit`. Returns true if all have ended.
  bool run(time_point limit) noexcept;

  /// The running CPU calls this. It lets the others run until `when`, or until it is hastened.
  /// `progress` goes into the trace.
  void pause_until(time_point when, std::uint64_t progress) noexcept;

  /// Makes a CPU that has paused go on by `when` at the latest.
  void hasten(unsigned cpu, time_point when) noexcept;

  [[nodiscard]] time_point now() const noexcept { return now_; }
  [[nodiscard]] bool anything_due() const noexcept { return cpus_[tournament_[1]]->due != never; }
  [[nodiscard]] unsigned running() const noexcept { return running_; }
  [[nodiscard]] std::uint64_t trace() const noexcept { return trace_; }

 private:
  struct virtual_cpu {
    std::function<void()> program;
    context saved;
    stack* memory = nullptr;
    scheduler* fibers = nullptr;
    time_point due = never;
    std::uint64_t arrival = 0;  // among those that are due at once, the first to ask goes first
    bool ended = false;
  };

  static context_switcher& cpu_main(context_switcher& self) noexcept;

  void set_due(unsigned cpu, time_point when) noexcept;
  void play_match(std::size_t node) noexcept;
  context& pick_next() noexcept;

  stack_pool stacks_;
  std::vector<std::unique_ptr<virtual_cpu>> cpus_;
  std::vector<unsigned> tournament_;  // a binary tree: each node has the earliest CPU below it
  context outside_;
  unsigned running_ = no_cpu;
  // Not zero, which stands for "long ago" in a few places.
  time_point now_{std::chrono::hours(1)};
  time_point limit_ = never;
  std::uint64_t arrivals_ = 0;
  std::uint64_t trace_ = 0;
};

}  // namespace weft::detail
