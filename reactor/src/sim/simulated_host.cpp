#include <weft/reactor/simulated_host.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include "reactor/src/sim/simulated_world.hpp"

#include <fmt/core.h>

#include <csignal>

namespace weft::simulated {
namespace {

using detail::host_record;
using detail::simulated_runtime;
using detail::simulated_world;

simulated_world& own_world() noexcept {
  return simulated_world::required("a simulated::host");
}

host_record& add_host(std::string_view name, const host_options& options) {
  simulated_world& world = own_world();
  const simulated_costs costs = options.costs.value_or(world.options.costs);
  const config settings =
      detail::checked_for_simulation(options.settings.value_or(world.settings), costs);
  host_record& added = world.add_host(name);
  added.settings = settings;
  added.costs = costs;
  return added;
}

simulated_runtime* living_program(host_record& record) noexcept {
  return record.runtimes.empty() || record.runtimes.back()->user.is_dead
             ? nullptr
             : record.runtimes.back().get();
}

/// It stays alive for the caller, though another fiber may start the next program.
std::shared_ptr<simulated_runtime> latest_program(host_record& record) {
  if (record.runtimes.empty())
    throw std::logic_error(
        fmt::format("no program has been started on {}", record.in_network.name));
  return record.runtimes.back();
}

void throw_failure_of(simulated_runtime& program) {
  if (program.failure) std::rethrow_exception(std::exchange(program.failure, nullptr));
}

void await_end(simulated_runtime& program) {
  const shield regardless;
  program.has_ended.wait().value();
}

void set_link(const char* operation, std::string_view one, std::string_view other, bool is_whole) {
  simulated_world& world = simulated_world::required(operation);
  const host_record& first = world.host_called(one);
  const host_record& second = world.host_called(other);
  if (&first == &second) throw std::invalid_argument("a link is between two hosts");
  world.between.set_link(first.in_network, second.in_network, is_whole);
}

}  // namespace

host::host(std::string_view name, const host_options& options) : record_(add_host(name, options)) {}

host::~host() {
  simulated_world& world = own_world();
  for (const auto& each : record_.runtimes) {
    if (!world.untaken_failure) world.untaken_failure = std::exchange(each->failure, nullptr);
    each->request_stop();
  }
  for (const auto& each : record_.runtimes) {
    await_end(*each);
    if (!each->failure) continue;
    // What goes wrong in the clean-up must not hide the exception that has caused it.
    if (world.untaken_failure || std::uncaught_exceptions() > 0) {
      detail::report_unobserved("a simulated host's program", each->failure);
    } else {
      world.untaken_failure = each->failure;
    }
  }
  record_.runtimes.clear();
  record_.is_in_use = false;
}

void host::start(std::function<void()> program) {
  simulated_world& world = own_world();
  if (living_program(record_) != nullptr) {
    throw std::logic_error(fmt::format("the last program on {} is still running: join it first",
                                       record_.in_network.name));
  }
  for (const auto& each : record_.runtimes) throw_failure_of(*each);
  std::erase_if(record_.runtimes, [](const auto& each) { return each->has_ended.is_set(); });
  world.between.set_power(record_.in_network, true);
  record_.start(world, std::move(program));
}

void host::wait_until_listening() {
  own_world();
  const auto program = latest_program(record_);
  program->listens_or_has_ended.wait().value();
  if (program->listens) return;
  throw_failure_of(*program);
  throw std::runtime_error(
      fmt::format("the program on {} has ended without listening", record_.in_network.name));
}

void host::join() {
  own_world();
  const auto program = latest_program(record_);
  program->has_ended.wait().value();
  throw_failure_of(*program);
}

void host::join_or_cancel() {
  const auto program = latest_program(record_);
  if (!program->has_ended.wait()) {
    program->request_stop();
    await_end(*program);
  }
  throw_failure_of(*program);
}

void host::signal(int number) {
  own_world();
  if (number <= 0 || number >= NSIG)
    throw std::invalid_argument(fmt::format("there is no signal {}", number));
  simulated_runtime* const program = living_program(record_);
  if (program == nullptr) return;
  if (const auto taker = program->signal_takers.find(number);
      taker != program->signal_takers.end()) {
    taker->second();
  } else if (number == SIGTERM || number == SIGINT) {
    program->request_stop();
  } else if (number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) {
    throw std::invalid_argument("a simulated program cannot be paused: cut its links instead");
  } else if (number != SIGCHLD && number != SIGCONT && number != SIGURG && number != SIGWINCH &&
             number != SIGPIPE && number != SIGQUIT) {
    program->kill();
  }
}

void host::stop() {
  own_world().between.set_power(record_.in_network, false);
  if (simulated_runtime* const program = living_program(record_)) program->kill();
}

std::string host::address() const {
  return detail::endpoint::ipv4_text(record_.in_network.number);
}

simulation::summary host::summary() const {
  return latest_program(record_)->summary();
}

void cut_link(std::string_view one, std::string_view other) {
  set_link("cut_link()", one, other, false);
}

void mend_link(std::string_view one, std::string_view other) {
  set_link("mend_link()", one, other, true);
}

void hang_lookups(std::string_view name) {
  simulated_world::required("hang_lookups()").host_called(name).answers_lookups.reset();
}

void resume_lookups(std::string_view name) {
  simulated_world::required("resume_lookups()").host_called(name).answers_lookups.set();
}

}  // namespace weft::simulated
