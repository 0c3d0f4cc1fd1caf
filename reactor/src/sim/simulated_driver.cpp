#include "reactor/src/sim/simulated_driver.hpp"

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/reactor/shard_of.hpp>
#include "core/src/fiber/scheduler.hpp"

#include <algorithm>
#include <cerrno>

namespace weft {
namespace detail {
namespace {

using namespace std::chrono_literals;

/// A turn that finds nothing to do. It stands for several real ones, which would take too long to
/// simulate.
constexpr duration idle_turn = 1us;

/// Time must pass for a loop that only reads the clock, but a few readings may be under a mutex.
constexpr unsigned readings_per_pause = 1000;
constexpr duration clock_reading = 20ns;

bool is_for_socket(const io_request& request) noexcept {
  return request.fd >= first_simulated_descriptor;
}

time_point& time_of(const io_request& request) noexcept {
  return *static_cast<time_point*>(request.data);
}

}  // namespace

simulated_driver::simulated_driver(const driver_setting& common, unsigned core,
                                   unsigned cpu) noexcept
    : driver(fibers_move(common.cores.settings())),
      machine_(common.machine),
      network_(common.network),
      cores_(common.cores),
      core_(core),
      cpu_(cpu),
      costs_(common.costs),
      jitter_(common.jitter),
      random_(stable_hash(common.cores.seed()) + core) {}

simulated_driver* simulated_driver::current() noexcept {
  const scheduler* const here = scheduler::current();
  return here != nullptr ? &static_cast<simulated_driver&>(event_loop::of(*here).io()) : nullptr;
}

time_point simulated_driver::now() noexcept {
  if (machine_.running() == cpu_ && ++clock_readings_ == readings_per_pause) {
    occupy_until(machine_.now() + readings_per_pause * clock_reading);
  }
  return machine_.now();
}

time_point simulated_driver::checkpoint() noexcept {
  // Never nothing, or a loop around `maybe_yield` would stop the clock.
  occupy_until(machine_.now() + 1ns);
  return machine_.now();
}

void simulated_driver::pass_time(time_point until) noexcept {
  occupy_until(until);
}

void simulated_driver::charge_for_work() noexcept {
  const live_counters& counted = cores_.loop(core_).fibers().counters();
  const std::uint64_t switches = counted.get(counter::switches);
  const std::uint64_t messages =
      counted.get(counter::calls_answered) + counted.get(counter::posts_run) +
      counted.get(counter::calls_borrowed) + counted.get(counter::partition_moves);
  const std::uint64_t taken = counted.get(counter::steals) + counted.get(counter::rescued_ready) +
                              counted.get(counter::rescued_timers) +
                              counted.get(counter::rescued_completions) +
                              counted.get(counter::partition_steals);
  const duration total = static_cast<duration::rep>(switches) * costs_.fiber_switch +
                         static_cast<duration::rep>(messages) * costs_.message +
                         static_cast<duration::rep>(taken) * costs_.steal;
  debt_ += total - std::exchange(charged_, total);
  worked_ |= std::exchange(progress_, switches + messages + taken) != switches + messages + taken;
}

/// Keeps the core busy until `until`, and then for as long as it owes.
void simulated_driver::occupy_until(time_point until) noexcept {
  const time_point start = machine_.now();
  charge_for_work();
  if (jitter_ > 0ns && random_.below(4) == 0) {
    debt_ += jitter_ / 1024 * (1 + random_.below(1024));
  }
  do {
    until = deadline_after(std::exchange(debt_, {}), until);
    machine_.pause_until(std::min(until, poke_arrives_), progress_);
    if (machine_.now() >= poke_arrives_) {
      poke_arrives_ = never;
      event_loop::answer_poke();
    }
  } while (machine_.now() < until || debt_ > 0ns);
  clock_readings_ = 0;
  cpu_time_ += machine_.now() - start;
}

bool simulated_driver::start(io_request& request) noexcept {
  if (!is_for_socket(request) && (request.kind != io_kind::poll || request.data == nullptr)) {
    request.outcome = -EOPNOTSUPP;
    return true;
  }
  request.outcome = 0;
  unsubmitted_.push_back(&request);
  count_started(request);
  return false;
}

void simulated_driver::cancel(io_request& request) noexcept {
  if (is_for_socket(request)) {
    if (network_.stop_watching(request)) unsubmitted_.push_back(&request);
  } else {
    const auto [first, last] = in_kernel_.equal_range(time_of(request));
    if (const auto found =
            std::find_if(first, last, [&](auto each) { return each.second == &request; });
        found != last) {
      in_kernel_.erase(found);
      unsubmitted_.push_back(&request);
    }
  }
  if (std::ranges::count(unsubmitted_, &request) > 0) request.outcome = -ECANCELED;
}

void simulated_driver::becomes_ready(io_request& request) noexcept {
  unsubmitted_.push_back(&request);
  if (asleep_) machine_.hasten(cpu_, machine_.now() + costs_.wake_up);
}

void simulated_driver::try_on_socket(io_request& request) noexcept {
  if (request.outcome != -ECANCELED) {
    // What it sends leaves once the core has paid for this and all that came before it.
    const int outcome = network_.carry_out(request, debt_ + costs_.io);
    if (outcome == -EAGAIN) return network_.watch(request, *this);
    request.outcome = outcome;
    debt_ += costs_.io;
  }
  visible_.push_back(&request);
}

time_point simulated_driver::next_completion() const noexcept {
  return in_kernel_.empty() ? never : in_kernel_.begin()->first;
}

bool simulated_driver::needs_poke() const noexcept {
  return !unsubmitted_.empty() || next_completion() <= machine_.now();
}

void simulated_driver::enter() noexcept {
  debt_ += costs_.system_call;
  // NOLINTNEXTLINE(modernize-loop-convert): a send within the host adds its receiver
  for (std::size_t index = 0; index < unsubmitted_.size(); ++index) {
    io_request* const request = unsubmitted_[index];
    if (is_for_socket(*request)) {
      try_on_socket(*request);
      continue;
    }
    if (time_of(*request) <= machine_.now()) request->outcome = 0;  // its cancellation has lost
    in_kernel_.emplace(request->outcome == 0 ? time_of(*request) : machine_.now(), request);
  }
  unsubmitted_.clear();
  while (next_completion() <= machine_.now()) {
    io_request* const done = in_kernel_.extract(in_kernel_.begin()).mapped();
    debt_ += costs_.io;
    time_of(*done) = machine_.now() + debt_;
    visible_.push_back(done);
  }
}

void simulated_driver::poll(fiber_queue& woken) noexcept {
  charge_for_work();
  if (!std::exchange(worked_, false) && !needs_poke() && visible_.empty() && woken.empty()) {
    debt_ += idle_turn;
  }
  occupy_until(machine_.now() + 1ns);
  if (needs_poke()) {
    enter();
    reap(woken);
    occupy_until(machine_.now());
  }
  reap(woken);
}

void simulated_driver::sleep(time_point until, fiber_queue& woken) noexcept {
  if (!woken_ && !needs_poke() && visible_.empty()) {
    asleep_ = true;
    machine_.pause_until(deadline_after(costs_.wake_up, std::min(until, next_completion())),
                         progress_);
    asleep_ = false;
    cpu_time_ += costs_.sleep;
  }
  woken_ = false;
  worked_ = true;  // the turn after a sleep looks at once
  if (needs_poke()) enter();
  reap(woken);
}

void simulated_driver::charge_sender() noexcept {
  if (simulated_driver* const sender = current()) sender->debt_ += sender->costs_.doorbell;
}

void simulated_driver::wake() noexcept {
  charge_sender();
  woken_ = true;
  if (asleep_) machine_.hasten(cpu_, machine_.now() + costs_.wake_up);
}

void simulated_driver::reap(fiber_queue& woken) noexcept {
  for (const io_request* request : visible_) {
    count_ended(*request);
    request->waiter.wake_into(woken);
  }
  visible_.clear();
}

poke_outcome simulated_driver::poke(function_ref<bool()> /*still_stuck*/) noexcept {
  poke_later();
  return poke_outcome::sent;
}

void simulated_driver::poke_later() noexcept {
  charge_sender();
  // One that came while the core slept is still to be answered.
  poke_arrives_ = std::clamp(poke_arrives_, machine_.now(), machine_.now() + costs_.poke);
  if (machine_.running() != cpu_) machine_.hasten(cpu_, poke_arrives_);
}

void simulated_driver::poked() noexcept {
  debt_ += costs_.doorbell;  // taking a signal costs about what sending it does
  if (needs_poke()) enter();
}

}  // namespace detail

result<time_point> simulated_io(time_point when) noexcept {
  detail::require_fiber("simulated_io()");
  if (!detail::scheduler::required("simulated_io()").settings().simulated) {
    detail::panic("simulated_io() is for fibers of a weft::simulation");
  }
  detail::io_request request(detail::io_kind::poll);
  request.data = &when;
  if (const auto done = perform(request); !done) return done.error();
  return when;
}

}  // namespace weft
