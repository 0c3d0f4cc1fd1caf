#include <weft/core/log.hpp>

#include "core/src/fiber/scheduler.hpp"
#include "core/src/observe/diagnostic_line.hpp"

#include <fmt/chrono.h>

#include <array>
#include <atomic>
#include <chrono>

namespace weft::log {
namespace {

std::atomic<level> threshold{level::info};

}  // namespace

void set_level(level lowest) noexcept {
  threshold.store(lowest, std::memory_order_relaxed);
}

bool enabled(level severity) noexcept {
  return severity != level::off && severity >= threshold.load(std::memory_order_relaxed);
}

void vwrite(level severity, fmt::string_view format, fmt::format_args args) {
  if (!enabled(severity)) return;
  using std::chrono::system_clock;
  constexpr std::array names{"debug", "info", "warning", "error"};
  detail::scheduler* const here = detail::scheduler::current();
  // A simulation's clock begins at one in the morning of the first day of 1970.
  const system_clock::time_point time =
      here != nullptr && here->settings().simulated
          ? system_clock::time_point(here->host().now().time_since_epoch())
          : system_clock::now();
  const auto fraction = time.time_since_epoch() % std::chrono::seconds(1);

  fmt::memory_buffer text;
  const auto out = std::back_inserter(text);
  fmt::format_to(out, "{:%Y-%m-%dT%H:%M:%S}.{:06}Z {} ", fmt::gmtime(system_clock::to_time_t(time)),
                 fraction / std::chrono::microseconds(1),
                 names[static_cast<std::size_t>(severity)]);
  if (here != nullptr) {
    const std::string_view name = here->running() != nullptr ? here->running()->name.data() : "";
    const char* const host = here->settings().host_name;
    fmt::format_to(out, "[{}{}core {}{}{}] ", host != nullptr ? host : "",
                   host != nullptr ? " " : "", here->apparent_core().settings().core,
                   name.empty() ? "" : " ", name);
  }
  fmt::vformat_to(out, format, args);
  detail::emit_line({text.data(), text.size()});
}

}  // namespace weft::log
