#include "reactor/src/observe/fiber_dump.hpp"

#include "core/src/observe/fiber_census.hpp"
#include "reactor/src/observe/core_probe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace weft::detail {
namespace {

/// Looking at a stack takes some microseconds, and may make another page of it resident.
constexpr std::size_t most_backtraces = 20'000;

std::string spell_span(duration span) {
  const double seconds = std::chrono::duration<double>(std::max(span, duration::zero())).count();
  return seconds < 1 ? fmt::format("{:.1f} ms", seconds * 1000) : fmt::format("{:.1f} s", seconds);
}

/// Fibers that differ only in how long they have been in their present state.
struct crowd {
  std::size_t count = 0;
  time_point earliest = never;
  time_point latest = time_point::min();
};

using likeness = std::tuple<unsigned, std::string, bool, std::string_view, call_stack>;

std::string describe_crowd(const likeness& like, const crowd& members, time_point now,
                           symbols& names) {
  const auto& [core, label, mobile, waits_in, calls] = like;
  std::string span = spell_span(now - members.earliest);
  if (const std::string least = spell_span(now - members.latest); least != span) {
    span = fmt::format("{} to {}", least, span);
  }
  return fmt::format(
      "  core {}: {}{}, {}, {}\n{}", core, label,
      members.count > 1 ? fmt::format(" ({} alike)", members.count) : "",
      mobile ? "mobile" : "pinned",
      waits_in.empty() ? "is ready or running" : fmt::format("has waited {}: {}", span, waits_in),
      names.describe(calls));
}

}  // namespace

std::string describe_fibers(cluster& cores, time_point now) {
  std::vector<cancel_node*> roots{&cores.submitted_root()};
  for (unsigned core = 0; core < cores.size(); ++core)
    roots.push_back(&cores.loop(core).fibers().cancel_root());
  std::vector<fiber_snapshot> census = take_census(roots, most_backtraces);
  std::string text = fmt::format("weft: {} fiber(s) on {} core(s)\n", census.size(), cores.size());

  symbols names;
  for (unsigned core = 0; core < cores.size() && !cores.simulated(); ++core) {
    const auto seen = probe(cores.loop(core), names);
    if (!seen) continue;
    text += fmt::format("  core {}: {} has {} for {}\n{}", core, seen->doing,
                        seen->blocked ? "blocked the core in the kernel" : "run",
                        spell_span(now - seen->busy_since), seen->details(names));
    std::erase_if(census, [&](const fiber_snapshot& each) { return each.identity == seen->fiber; });
  }

  std::map<likeness, crowd> crowds;
  for (fiber_snapshot& each : census) {
    crowd& members = crowds[{each.core, std::move(each.label), each.mobile,
                             each.waits_in != nullptr ? each.waits_in : "", std::move(each.calls)}];
    ++members.count;
    members.earliest = std::min(members.earliest, each.since);
    members.latest = std::max(members.latest, each.since);
  }
  for (const auto& [like, members] : crowds) text += describe_crowd(like, members, now, names);
  return text;
}

}  // namespace weft::detail
