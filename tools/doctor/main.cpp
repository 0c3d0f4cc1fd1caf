// weft-doctor: what this machine and this container offer weft, and what to do about what they
// lack.
#include <weft/reactor/command_line.hpp>
#include "checks.hpp"

#include <fmt/format.h>

#include <array>
#include <exception>

int main(int argc, char** argv) {
  using weft::doctor::verdict;
  weft::command_line options(
      "Checks whether weft can run here with these options, and names a remedy for each problem. "
      "Exits with 1 if it cannot.");
  if (const auto status = options.parse(argc, argv)) return *status;

  try {
    bool can_run = true;
    for (const weft::doctor::finding& each : weft::doctor::examine(options.settings)) {
      constexpr std::array labels{"ok", "warning", "FATAL"};
      fmt::print("{:<8} {:<14} {}\n", labels.at(static_cast<std::size_t>(each.verdict)),
                 each.subject, each.observation);
      if (!each.remedy.empty()) fmt::print("{:<23} remedy: {}\n", "", each.remedy);
      can_run = can_run && each.verdict != verdict::fatal;
    }
    return can_run ? 0 : 1;
  } catch (const std::exception& failure) {
    options.complain(failure.what());
    return 1;
  }
}
