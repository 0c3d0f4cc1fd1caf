#include "reactor/src/sim/simulated_world.hpp"

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/reactor/shard_of.hpp>
#include "core/src/observe/diagnostic_line.hpp"
#include "reactor/src/runtime/stack_size.hpp"
#include "reactor/src/sim/simulated_driver.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weft::detail {
namespace {

thread_local simulated_world* world_of_thread = nullptr;

constexpr std::size_t most_named_hosts = 1000;

void charge_caller(bool is_transfer) noexcept {
  if (simulated_driver* const caller = simulated_driver::current())
    caller->charge_call(is_transfer);
}

/// Names are the same in any letter case, and with a dot at the end.
std::string usual_form(std::string_view name) {
  if (name.ends_with('.')) name.remove_suffix(1);
  std::string lower(name);
  for (char& each : lower)
    each = static_cast<char>(each >= 'A' && each <= 'Z' ? each | 0x20 : each);
  return lower;
}

}  // namespace

config checked_for_simulation(config settings, const simulated_costs& costs) {
  check_ranges(settings);
  if (settings.cores > most_simulated_cores) {
    throw std::invalid_argument(
        fmt::format("a simulation has at most {} cores", most_simulated_cores));
  }
  for (const duration each : {costs.fiber_switch, costs.steal, costs.message, costs.system_call,
                              costs.io, costs.doorbell, costs.wake_up, costs.sleep, costs.poke}) {
    if (each < duration::zero() || each > std::chrono::seconds(1)) {
      throw std::invalid_argument("a simulation's costs must be from zero to a second");
    }
  }
  settings.cores = std::max(settings.cores, 1U);
  settings.backend = backend::uring;
  if (settings.stack_size == 0) settings.stack_size = choose_stack_size().size;
  return settings;
}

simulated_world::simulated_world(const config& usual_settings, const simulation_options& chosen)
    : settings(usual_settings),
      options(chosen),
      between(machine, chosen.network, chosen.seed),
      network(between, [this]() -> socket_user& { return running_runtime().user; }, charge_caller) {
  world_of_thread = this;
}

simulated_world::~simulated_world() {
  for (const host_record& each : hosts_) {
    if (each.is_in_use && each.in_network.number != 0)
      panic(fmt::format("the simulated::host \"{}\" has outlived its simulation's run()",
                        each.in_network.name));
  }
  world_of_thread = nullptr;
}

[[gnu::noinline]] simulated_world* simulated_world::current() noexcept {
  return world_of_thread;
}

simulated_world& simulated_world::required(const char* operation) noexcept {
  if (current() == nullptr)
    panic(fmt::format("{} is for fibers inside simulation::run()", operation));
  require_fiber(operation);
  return *current();
}

host_record* simulated_world::find(std::string_view name) {
  const auto found = std::ranges::find(
      hosts_, usual_form(name), [](const host_record& each) { return each.in_network.name; });
  return found != hosts_.end() ? &*found : nullptr;
}

host_record& simulated_world::add_host(std::string_view name) {
  const std::string usual = usual_form(name);
  if (usual.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos ||
      usual.find_first_not_of("0123456789.") == std::string::npos || usual == "localhost" ||
      usual == "unix") {
    throw std::invalid_argument(fmt::format("\"{}\" cannot be the name of a host", escaped(name)));
  }
  if (host_record* const earlier = find(usual)) {
    if (!std::exchange(earlier->is_in_use, true)) return *earlier;
    throw std::invalid_argument(
        fmt::format("the simulation has a host called \"{}\" already", usual));
  }
  if (hosts_.size() == most_named_hosts) {
    throw std::invalid_argument(fmt::format("a simulation has at most {} hosts", most_named_hosts));
  }
  between.hosts.push_back({.name = usual, .number = static_cast<int>(hosts_.size())});
  return hosts_.emplace_back(between.hosts.back());
}

host_record& simulated_world::host_called(std::string_view name) {
  if (host_record* const found = find(name)) return *found;
  throw std::invalid_argument(
      fmt::format("the simulation has no host called \"{}\"", escaped(name)));
}

result<std::string> simulated_world::look_up(std::string_view name) {
  if (usual_form(name) == "localhost") return "127.0.0.1";
  const duration each_way = between.next_arrival() - machine.now();
  if (const auto slept = sleep_for(2 * each_way); !slept) return slept.error();
  host_record* const found = find(name);
  if (found == nullptr) return "";
  if (const auto answered = found->answers_lookups.wait(); !answered) return answered.error();
  return endpoint::ipv4_text(found->in_network.number);
}

unsigned simulated_world::add_cpu(simulated_runtime& owner, std::function<void()> program) {
  if (std::ranges::count(running_, &owner) == 0) running_.push_back(&owner);
  const unsigned cpu = machine.add_cpu(std::move(program));
  owners_.resize(std::max<std::size_t>(owners_.size(), cpu + 1));
  owners_[cpu] = &owner;
  return cpu;
}

void simulated_world::runtime_ends(const simulated_runtime& ended) noexcept {
  std::erase(running_, &ended);
  if (ended.user.host->number == 0) stop_all();
  if (running_.empty()) between.stop();
}

std::uint64_t simulated_world::next_seed() noexcept {
  return runtimes_started_++ == 0 ? options.seed : stable_hash(options.seed) + runtimes_started_;
}

void simulated_world::stop_all() noexcept {
  for (simulated_runtime* each : running_) each->stop();
}

std::string simulated_world::describe() {
  std::string text;
  for (simulated_runtime* each : running_) {
    if (hosts_.size() > 1)
      text +=
          fmt::format("on {}{}:\n", each->user.host->name, each->user.is_dead ? ", killed" : "");
    text += each->describe();
  }
  if (const std::string waits = network.describe_waits(); !waits.empty())
    text += "sockets:\n" + waits;
  for (const host_record& each : hosts_) {
    if (!each.answers_lookups.is_set())
      text += fmt::format("look-ups of {} hang\n", each.in_network.name);
  }
  return text;
}

}  // namespace weft::detail
