// The alarm clock of virtual cores. It runs on one more virtual CPU, whose time is not charged.
#pragma once

#include "reactor/src/loop/alarm.hpp"
#include "reactor/src/sim/virtual_machine.hpp"

#include <utility>

namespace weft::detail {

class simulated_alarm final : public alarm_clock {
 public:
  simulated_alarm(virtual_machine& machine, unsigned cpu) noexcept : machine_(machine), cpu_(cpu) {}

  void set(time_point when) noexcept override {
    due_ = when;
    if (!stopped_ && machine_.running() != cpu_) machine_.hasten(cpu_, when);
  }

  /// The program of that CPU. It returns after `stop`.
  void run() noexcept {
    while (!stopped_) {
      if (due_ > machine_.now()) {
        machine_.pause_until(due_, 0);
      } else {
        due_ = never;
        ring(machine_.now());
      }
    }
  }

  void stop() noexcept {
    // Once it has ended, its CPU's number may be another's.
    if (!std::exchange(stopped_, true)) machine_.hasten(cpu_, machine_.now());
  }

 private:
  virtual_machine& machine_;
  unsigned cpu_;
  time_point due_ = never;
  bool stopped_ = false;
};

}  // namespace weft::detail
