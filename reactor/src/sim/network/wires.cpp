#include "reactor/src/sim/network/wires.hpp"

#include <weft/reactor/shard_of.hpp>
#include "reactor/src/sim/network/endpoint.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

constexpr unsigned steps_of_chance = 1U << 30;

/// TCP sends again only when its timer goes off, so a repair takes a moment to show.
constexpr duration longest_retry = std::chrono::milliseconds(200);

}  // namespace

wires::wires(virtual_machine& machine, const network_options& chosen, std::uint64_t seed)
    : options(chosen),
      machine_(machine),
      random_(stable_hash(~seed)),
      cpu_(machine.add_cpu([this] { run(); })) {}

void wires::run() noexcept {
  while (!has_stopped_) {
    if (!due_.empty() && due_.begin()->first <= now()) {
      due_.extract(due_.begin()).mapped()();
    } else {
      machine_.pause_until(due_.empty() ? never : due_.begin()->first, due_.size());
    }
  }
}

void wires::stop() noexcept {
  has_stopped_ = true;
  machine_.hasten(cpu_, now());
}

void wires::at(time_point when, action what) {
  due_.emplace(when, std::move(what));
  if (machine_.running() != cpu_) machine_.hasten(cpu_, when);
}

time_point wires::next_arrival() noexcept {
  const double part = 1.0 * random_.below(steps_of_chance) / steps_of_chance;
  return now() + sender_lag + options.least_delay +
         std::chrono::duration_cast<duration>(part * (options.most_delay - options.least_delay));
}

bool wires::happens(double chance) noexcept {
  return chance > 0 && random_.below(steps_of_chance) < chance * steps_of_chance;
}

std::size_t wires::cut(std::size_t size) noexcept {
  return size > 1 && happens(options.cut_chance) ? 1 + below(size - 1) : size;
}

network_host* wires::reached(network_host& from, int host) noexcept {
  if (host == endpoint::any || host == endpoint::loopback) return &from;
  return host >= 0 && host < std::ssize(hosts) ? &hosts[static_cast<std::size_t>(host)] : nullptr;
}

bool wires::joins(const network_host& one, const network_host& other) const noexcept {
  return one.has_power && other.has_power &&
         !cut_links_.contains(std::minmax(one.number, other.number));
}

void wires::set_link(const network_host& one, const network_host& other, bool is_whole) {
  const std::pair<int, int> link = std::minmax(one.number, other.number);
  if (!is_whole) {
    cut_links_.insert(link);
    note_fault();
  } else if (cut_links_.erase(link) > 0) {
    retry_stalled();
  }
}

void wires::set_power(network_host& host, bool on) {
  if (std::exchange(host.has_power, on) == on) return;
  if (on) return retry_stalled();
  ++host.power_cuts;
  note_fault();
}

void wires::note_fault() {
  for (action& each : std::exchange(wary_, {})) at(now(), std::move(each));
}

void wires::retry_stalled() {
  for (action& each : std::exchange(stalled_, {})) {
    at(now() + duration(random_.below(static_cast<unsigned>(longest_retry.count()))),
       std::move(each));
  }
}

}  // namespace weft::detail
