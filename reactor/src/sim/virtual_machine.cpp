#include "reactor/src/sim/virtual_machine.hpp"

#include <weft/reactor/shard_of.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "reactor/src/sim/transfer_counter.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace weft::detail {

virtual_machine::virtual_machine(unsigned cpus, function_ref<void(unsigned)> program)
    : context_switcher(cpu_main),
      program_(program),
      cpus_(cpus),
      tournament_(2 * std::size_t{cpus}) {
  constexpr std::size_t as_for_a_thread = std::size_t{8} << 20;
  check_thread();
  std::iota(tournament_.begin() + cpus, tournament_.end(), 0U);
  for (unsigned cpu = 0; cpu < cpus; ++cpu) {
    virtual_cpu& each = cpus_[cpu];
    each.memory = &stacks_.bind(stacks_.reserve(stack_class_for(as_for_a_thread)));
    each.saved = static_cast<const context&>(*each.memory);
    prepare(each.saved);
    set_due(cpu, now_);
  }
}

virtual_machine::~virtual_machine() {
  for (virtual_cpu& each : cpus_) {
    retire(each.saved);
    stacks_.release(*each.memory);
  }
}

bool virtual_machine::run(time_point limit) noexcept {
  limit_ = limit;
  adopt_thread(outside_);
  if (context& first = pick_next(); &first != &outside_) jump(outside_, first);
  return std::ranges::all_of(cpus_, &virtual_cpu::ended);
}

context_switcher& virtual_machine::cpu_main(context_switcher& self) noexcept {
  auto& machine = static_cast<virtual_machine&>(self);
  const unsigned own = machine.running_;
  transfer_counter::run_as(own);
  machine.program_(own);
  transfer_counter::run_as(transfer_counter::nobody);
  machine.cpus_[own].ended = true;
  machine.set_due(own, never);
  machine.adopt_thread(machine.cpus_[own].saved);
  return machine.leave_for_good(machine.cpus_[own].saved, machine.pick_next());
}

void virtual_machine::pause_until(time_point when, std::uint64_t progress) noexcept {
  const auto moment = static_cast<std::uint64_t>(now_.time_since_epoch().count());
  trace_ = stable_hash(stable_hash(trace_ + moment) + progress * cpus_.size() + running_);

  transfer_counter::run_as(transfer_counter::nobody);
  virtual_cpu& own = cpus_[running_];
  own.fibers = scheduler::current();
  set_due(running_, std::max(when, now_));
  if (context& next = pick_next(); &next != &own.saved) {
    adopt_thread(own.saved);
    jump(own.saved, next);
  }
  transfer_counter::run_as(running_);
}

void virtual_machine::hasten(unsigned cpu, time_point when) noexcept {
  if (when < cpus_[cpu].due && !cpus_[cpu].ended) set_due(cpu, std::max(when, now_));
}

void virtual_machine::set_due(unsigned cpu, time_point when) noexcept {
  cpus_[cpu].due = when;
  cpus_[cpu].arrival = ++arrivals_;
  const auto rank = [this](unsigned each) {
    return std::tie(cpus_[each].due, cpus_[each].arrival);
  };
  for (std::size_t node = (cpus_.size() + cpu) / 2; node > 0; node /= 2) {
    tournament_[node] =
        std::ranges::min(tournament_[2 * node], tournament_[2 * node + 1], {}, rank);
  }
}

/// Makes the earliest CPU the running one, or none if none is due.
context& virtual_machine::pick_next() noexcept {
  virtual_cpu& earliest = cpus_[tournament_[1]];
  const bool due = earliest.due != never && earliest.due <= limit_;
  running_ = due ? tournament_[1] : no_cpu;
  scheduler::make_current(due ? earliest.fibers : nullptr);
  if (!due) return outside_;
  now_ = earliest.due;
  return earliest.saved;
}

}  // namespace weft::detail
