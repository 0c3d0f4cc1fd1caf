#include <weft/reactor/config.hpp>

#include "core/src/memory/stack_pool.hpp"
#include "reactor/src/runtime/cgroup.hpp"
#include "reactor/src/runtime/cpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace weft {
namespace {

void require(bool condition, const std::string& message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace

void detail::check_ranges(const config& settings) {
  constexpr unsigned most_ring_entries = 32768;
  constexpr duration longest_interval = std::chrono::hours(1);
  require(settings.cores <= most_cores, fmt::format("cores must be at most {}", most_cores));
  require(settings.cpus.size() <= most_cores,
          fmt::format("at most {} CPUs can be named", most_cores));
  require(settings.steal == steal_mode::off || stealing_available(),
          "this build of weft has no stealing (-Dsteal=disabled): use --steal off");
  require(settings.ring_entries >= 1 && settings.ring_entries <= most_ring_entries,
          fmt::format("ring_entries must be from 1 to {}", most_ring_entries));
  require(settings.spin >= duration::zero() && settings.spin <= longest_interval,
          "spin must be from zero to an hour");
  require(settings.rescue_after > duration::zero() && settings.rescue_after <= longest_interval,
          "rescue_after must be above zero and at most an hour");
  require(settings.poke_signal > 0 && settings.poke_signal < NSIG, "poke_signal is not a signal");
  require(settings.blocking_threads >= 1, "blocking_threads must be at least 1");
  require(settings.blocking_keep_alive >= duration::zero() &&
              settings.blocking_keep_alive <= longest_interval,
          "blocking_keep_alive must be from zero to an hour");
  require(settings.stall_after == duration::zero() ||
              (settings.stall_after >= std::chrono::milliseconds(1) &&
               settings.stall_after <= longest_interval),
          "stall_after must be zero, or from a millisecond to an hour");
  stack_class_for(settings.stack_size);
}

std::string_view to_string(steal_mode mode) noexcept {
  return std::array{"off", "queue", "on"}[static_cast<std::size_t>(mode)];
}

std::string_view to_string(backend driver) noexcept {
  return std::array{"auto", "uring", "epoll"}[static_cast<std::size_t>(driver)];
}

unsigned available_cores() {
  const auto cpus = static_cast<double>(detail::process_cpus().size());
  // The quota is rounded down: with one core too many, the kernel would throttle all of them now
  // and then.
  const auto cores = static_cast<unsigned>(std::min(cpus, detail::cpu_quota().value_or(cpus)));
  return std::clamp(cores, 1U, most_cores);
}

std::string cpu_list_text(std::span<const unsigned> cpus) {
  std::string text;
  while (!cpus.empty()) {
    std::size_t run = 1;
    while (run < cpus.size() && cpus[run] == cpus[0] + run) ++run;
    text += fmt::format("{}{}", text.empty() ? "" : ",", cpus[0]);
    if (run > 1) text += fmt::format("-{}", cpus[run - 1]);
    cpus = cpus.subspan(run);
  }
  return text;
}

std::string_view version() noexcept {
  return WEFT_VERSION;
}

}  // namespace weft
