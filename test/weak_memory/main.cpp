// This program runs every scenario with the library's orderings, and then once more for each way to
// weaken one ordering. It prints a line for each run, and exits with 1 after any surprise.
#include "test/weak_memory/fiber_scenarios.hpp"
#include "test/weak_memory/inbox_scenarios.hpp"
#include "test/weak_memory/lease_scenarios.hpp"
#include "test/weak_memory/not_needed.hpp"
#include "test/weak_memory/steal_scenarios.hpp"

#include <array>
#include <atomic>
#include <iomanip>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

namespace weak_memory {
namespace {

using order = std::memory_order;

struct named_scenario {
  std::string_view name;
  scenario* (*factory)();
};

constexpr auto scenarios = std::to_array<named_scenario>({
    {"wake claim", create<wake_claim>},
    {"join and release", create<join_and_release>},
    {"sleep and wake", create<sleep_and_wake>},
    {"batches", create<batches>},
    {"lending", create<lending>},
    {"partition calls", create<partition_calls>},
    {"backlog", create<backlog>},
    {"stealing from 2 slots", create<stealing<2>>},
    {"stealing from 4 slots", create<stealing<4>>},
});

constexpr unsigned executions_as_written = 100'000;
constexpr unsigned executions_weakened = 20'000;

std::string_view name_of(order value) {
  constexpr std::array<std::string_view, 6> names{"relaxed", "consume", "acquire",
                                                  "release", "acq_rel", "seq_cst"};
  return names.at(static_cast<unsigned>(value));
}

/// Returns the weaker orderings to try. They take away the total order, the acquire or the release.
std::vector<order> weakenings_of(const call_site& site) {
  if (site.order == order::relaxed) return {};
  if (site.order == order::acq_rel) return {order::acquire, order::release};
  if (site.order != order::seq_cst) return {order::relaxed};
  if (site.kind == access::update) {
    return {order::acq_rel, order::acquire, order::release, order::relaxed};
  }
  return {site.kind == access::store ? order::release : order::acquire, order::relaxed};
}

bool covers(const spare_ordering& entry, const call_site& site, order weaker) {
  return entry.site == site.name() &&
         (entry.enough == name_of(weaker) || entry.enough == "relaxed" || weaker == order::acq_rel);
}

class checker {
 public:
  bool run() {
    for (const std::string_view header : checked_headers) find_call_sites(header, current.sites);
    check_as_written();
    if (!passed_) return false;
    for (const call_site& site : current.sites) {
      if (site.reached_by == 0) {
        surprise("No scenario runs " + site.call + " at " + std::string(site.file) + ":" +
                 std::to_string(site.line) + ".");
      }
      for (const order weaker : weakenings_of(site)) check_weakened(site, weaker);
    }
    for (unsigned index = 0; index < not_needed.size(); ++index) {
      if (!used_[index]) {
        surprise("The entry \"" + std::string(not_needed[index].site) +
                 "\" of not_needed.hpp matches no weakening.");
      }
    }
    return passed_;
  }

 private:
  static void print(std::string_view label, std::string_view outcome) {
    std::cout << std::left << std::setw(76) << label << ' ' << outcome << '\n' << std::flush;
  }

  void surprise(const std::string& text) {
    std::cerr << "^ " << text << '\n';
    passed_ = false;
  }

  void check_as_written() {
    for (unsigned index = 0; index < scenarios.size(); ++index) {
      current.scenario_bit = 1U << index;
      const verdict found = explore(scenarios[index].factory, executions_as_written);
      print(scenarios[index].name, found.holds ? found.summary : "fails: " + found.summary);
      if (!found.holds) surprise("This must hold. The execution follows.\n" + found.execution);
    }
    current.scenario_bit = 0;
  }

  /// Returns the first failure among the scenarios that run the site, if there is one.
  static verdict explore_weakened(const call_site& site, order weaker) {
    current.weakened = &site;
    current.weakened_to = weaker;
    for (unsigned index = 0; index < scenarios.size(); ++index) {
      if ((site.reached_by & 1U << index) == 0) continue;
      verdict found = explore(scenarios[index].factory, executions_weakened);
      found.summary = "fails " + std::string(scenarios[index].name) + ": " + found.summary;
      if (!found.holds) return found;
    }
    return {true, "holds", ""};
  }

  void check_weakened(const call_site& site, order weaker) {
    const spare_ordering* listed = nullptr;
    for (unsigned index = 0; index < not_needed.size(); ++index) {
      if (!covers(not_needed[index], site, weaker)) continue;
      listed = &not_needed[index];
      used_[index] = true;
    }
    const verdict found = explore_weakened(site, weaker);
    const std::string label = "  " + site.name() + ", " + std::string(name_of(site.order)) +
                              " -> " + std::string(name_of(weaker));
    const bool spare = listed != nullptr;
    print(label, found.holds && spare ? "holds. " + std::string(listed->reason) : found.summary);
    if (found.holds && !spare) surprise("This must fail, or be listed in not_needed.hpp.");
    if (!found.holds && spare) {
      surprise("This is listed in not_needed.hpp. The execution follows.\n" + found.execution);
    }
  }

  bool passed_ = true;
  std::array<bool, not_needed.size()> used_{};
};

}  // namespace
}  // namespace weak_memory

int main() {
  return weak_memory::checker().run() ? 0 : 1;
}
