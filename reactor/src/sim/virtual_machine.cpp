#include "reactor/src/sim/virtual_machine.hpp"

#include <weft/reactor/shard_of.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "reactor/src/sim/transfer_counter.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace weft::detail {

virtual_machine::virtual_machine() : context_switcher(cpu_main) {
  check_thread();
}

virtual_machine::~virtual_machine() {
  for (const auto& each : cpus_) {
    retire(each->saved);
    stacks_.release(*each->memory);
  }
}

unsigned virtual_machine::add_cpu(std::function<void()> program) {
  constexpr std::size_t as_for_a_thread = std::size_t{8} << 20;
  const auto place = std::ranges::find_if(cpus_, [](const auto& each) { return each->ended; });
  const auto cpu = static_cast<unsigned>(place - cpus_.begin());
  if (place != cpus_.end()) {
    retire((*place)->saved);
  } else {
    auto added = std::make_unique<virtual_cpu>();
    cpus_.reserve(cpu + 1);
    tournament_.resize(2 * std::size_t{cpu + 1});
    added->memory = &stacks_.bind(stacks_.reserve(stack_class_for(as_for_a_thread)));
    cpus_.push_back(std::move(added));
    std::iota(tournament_.begin() + std::ssize(cpus_), tournament_.end(), 0U);
    for (std::size_t node = cpu; node > 0; --node) play_match(node);
  }
  virtual_cpu& own = *cpus_[cpu];
  own.program = std::move(program);
  own.saved = static_cast<const context&>(*own.memory);
  own.fibers = nullptr;
  own.ended = false;
  prepare(own.saved);
  set_due(cpu, now_);
  return cpu;
}

bool virtual_machine::run(time_point limit) noexcept {
  limit_ = limit;
  adopt_thread(outside_);
  if (context& first = pick_next(); &first != &outside_) jump(outside_, first);
  return std::ranges::all_of(cpus_, [](const auto& each) { return each->ended; });
}

context_switcher& virtual_machine::cpu_main(context_switcher& self) noexcept {
  auto& machine = static_cast<virtual_machine&>(self);
  const unsigned own = machine.running_;
  transfer_counter::run_as(own);
  virtual_cpu& cpu = *machine.cpus_[own];
  cpu.program();
  transfer_counter::run_as(transfer_counter::nobody);
  cpu.ended = true;
  machine.set_due(own, never);
  machine.adopt_thread(cpu.saved);
  return machine.leave_for_good(cpu.saved, machine.pick_next());
}

void virtual_machine::pause_until(time_point when, std::uint64_t progress) noexcept {
  const auto moment = static_cast<std::uint64_t>(now_.time_since_epoch().count());
  trace_ = stable_hash(stable_hash(trace_ + moment) + progress * cpus_.size() + running_);

  transfer_counter::run_as(transfer_counter::nobody);
  virtual_cpu& own = *cpus_[running_];
  own.fibers = scheduler::current();
  set_due(running_, std::max(when, now_));
  if (context& next = pick_next(); &next != &own.saved) {
    adopt_thread(own.saved);
    jump(own.saved, next);
  }
  transfer_counter::run_as(running_);
}

void virtual_machine::hasten(unsigned cpu, time_point when) noexcept {
  if (when < cpus_[cpu]->due && !cpus_[cpu]->ended) set_due(cpu, std::max(when, now_));
}

void virtual_machine::play_match(std::size_t node) noexcept {
  const auto rank = [this](unsigned each) {
    return std::tie(cpus_[each]->due, cpus_[each]->arrival);
  };
  tournament_[node] = std::ranges::min(tournament_[2 * node], tournament_[2 * node + 1], {}, rank);
}

void virtual_machine::set_due(unsigned cpu, time_point when) noexcept {
  cpus_[cpu]->due = when;
  cpus_[cpu]->arrival = ++arrivals_;
  for (std::size_t node = (cpus_.size() + cpu) / 2; node > 0; node /= 2) play_match(node);
}

/// Makes the earliest CPU the running one, or none if none is due.
context& virtual_machine::pick_next() noexcept {
  virtual_cpu& earliest = *cpus_[tournament_[1]];
  const bool due = earliest.due != never && earliest.due <= limit_;
  running_ = due ? tournament_[1] : no_cpu;
  scheduler::make_current(due ? earliest.fibers : nullptr);
  if (!due) return outside_;
  now_ = earliest.due;
  return earliest.saved;
}

}  // namespace weft::detail
