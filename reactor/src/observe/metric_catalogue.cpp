#include "reactor/src/observe/metric_catalogue.hpp"

#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/observe/exposition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>

namespace weft::metrics::detail::catalogue {
namespace {

using weft::detail::exposition;

constexpr std::uint64_t whole_process = 0;

/// The metrics of one name.
struct namesakes {
  kind type;
  std::string help;
  bool is_family;
  std::map<std::string, const series*> by_labels{};
};

using names = std::map<std::string, namesakes>;

struct all_metrics {
  std::mutex mutex;
  std::map<std::uint64_t, names> by_scope;  // None is empty.
  std::set<std::uint64_t> open_scopes;
};

all_metrics& everything() {
  static auto* const instance = new all_metrics;  // never destroyed: a static metric may outlive it
  return *instance;
}

std::uint64_t scope_of(const weft::detail::cluster& cores) noexcept {
  return cores.simulated() ? cores.id() : whole_process;
}

std::uint64_t scope_for_new(const heading& about) noexcept {
  const weft::detail::scheduler* const here = weft::detail::scheduler::current();
  if (about.of_runtime) return about.scope;
  return here == nullptr ? whole_process : scope_of(weft::detail::event_loop::of(*here).owner());
}

/// The caller must hold the mutex.
const names& names_in(std::uint64_t scope) noexcept {
  static const names none;
  const auto found = everything().by_scope.find(scope);
  return found != everything().by_scope.end() ? found->second : none;
}

/// The caller must hold the mutex.
void forget_name(std::uint64_t scope, const std::string& name) noexcept {
  const auto place = everything().by_scope.find(scope);
  place->second.erase(name);
  if (place->second.empty()) everything().by_scope.erase(place);
}

bool is_name(std::string_view text) noexcept {
  const auto allowed = [](char each) {
    return each == '_' || (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') ||
           (each >= '0' && each <= '9');
  };
  return !text.empty() && text[0] > '9' && std::ranges::all_of(text, allowed);
}

void check_heading(const heading& about) {
  const auto& bounds = about.bounds;
  require(about, is_name(about.name),
          "a name has letters, digits and _, and does not begin with a digit");
  require(about, about.of_runtime || !about.name.starts_with("weft_"),
          "names that begin with weft_ are the runtime's");
  require(about, about.name.ends_with("_total") == (about.type == kind::counter),
          "a counter's name ends in _total, and no other does");
  require(about, !about.help.empty(), "it needs a help text");
  require(about, about.type == kind::histogram || bounds.empty(), "only a histogram has bounds");
  require(about,
          std::ranges::all_of(bounds, [](double each) { return std::isfinite(each); }) &&
              std::ranges::adjacent_find(bounds, std::greater_equal()) == bounds.end(),
          "its bounds must be finite, and ascend");
}

/// The caller must hold the mutex.
void check_against_histograms(std::uint64_t scope, const heading& about) {
  const names& by_name = names_in(scope);
  const std::string& name = about.name;
  const auto is_histogram = [&](const std::string& other) {
    return by_name.contains(other) && by_name.at(other).type == kind::histogram;
  };
  for (const std::string_view suffix : {"_bucket", "_sum", "_count"}) {
    const bool shadows =
        about.type == kind::histogram && by_name.contains(name + std::string(suffix));
    const bool shadowed =
        name.ends_with(suffix) && is_histogram(name.substr(0, name.size() - suffix.size()));
    require(about, !shadows && !shadowed, "it clashes with the lines of a histogram");
  }
}

/// Returns the entry for a name, which it adds if it is new. The caller must hold the mutex.
namesakes& claim_name(std::uint64_t scope, const heading& about, bool for_family) {
  check_heading(about);
  check_against_histograms(scope, about);
  const auto [place, is_new] = everything().by_scope[scope].try_emplace(
      about.name, namesakes{about.type, about.help, for_family});
  require(about, is_new || !(for_family || place->second.is_family),
          "a family shares its name with no other metric");
  require(about, place->second.type == about.type, "a metric of another kind has that name");
  return place->second;
}

/// Some metrics of one name.
struct batch {
  std::string name;
  kind type = kind::counter;
  std::string help;
  std::vector<reading> readings;
};

/// Reads the few metrics that follow those of `last`. A core that adds a metric blocks on the
/// mutex, so a scrape holds it only for this long, and never while it writes text.
/// It leaves out the names that are in the scope `hiding`, if that is another.
batch batch_after(const batch& last, std::uint64_t scope, std::uint64_t hiding) {
  constexpr std::size_t most = 32;
  const std::lock_guard hold(everything().mutex);
  const names& by_name = names_in(scope);
  for (auto place = by_name.lower_bound(last.name); place != by_name.end(); ++place) {
    const auto& [name, group] = *place;
    const auto& members = group.by_labels;
    auto member =
        name == last.name ? members.upper_bound(last.readings.back().labels) : members.begin();
    if (member == members.end() || (hiding != scope && names_in(hiding).contains(name))) continue;
    batch next{name, group.type, group.help, {}};
    for (; member != members.end() && next.readings.size() < most; ++member) {
      next.readings.push_back(member->second->read());
    }
    return next;
  }
  return {};
}

void describe_scope(std::uint64_t scope, std::uint64_t hiding, exposition& out) {
  constexpr std::array kinds{"counter", "gauge", "histogram"};
  for (batch last, next; !(next = batch_after(last, scope, hiding)).readings.empty();
       last = std::move(next)) {
    if (next.name != last.name)
      out.family(next.name, kinds.at(static_cast<std::size_t>(next.type)), next.help);
    for (const reading& each : next.readings) {
      next.type == kind::histogram
          ? out.histogram(next.name, each.labels, each.bounds, each.counts, each.value)
          : out.sample(next.name, each.labels, each.value);
    }
  }
}

}  // namespace

void require(const heading& about, bool condition, std::string_view rule) {
  if (!condition) throw std::invalid_argument(fmt::format("metric \"{}\": {}", about.name, rule));
}

void check_label_names(const heading& about, std::vector<std::string> names) {
  std::ranges::sort(names);
  require(about, std::ranges::adjacent_find(names) == names.end(), "a label is given twice");
  for (const std::string& each : names) {
    require(about, is_name(each) && !each.starts_with("__") && each != "le",
            fmt::format("\"{}\" cannot be a label's name", each));
  }
}

std::string spell_labels(labels tags) {
  std::ranges::sort(tags);
  std::string text;
  for (const auto& [name, value] : tags) {
    text.append(text.empty() ? "" : ",").append(exposition::label(name, value));
  }
  return text;
}

void reserve(heading& about) {
  about.scope = scope_for_new(about);
  const std::lock_guard hold(everything().mutex);
  claim_name(about.scope, about, true);
}

void release(const heading& about) noexcept {
  const std::lock_guard hold(everything().mutex);
  forget_name(about.scope, about.name);
}

std::uint64_t add(const heading& about, const std::string& tags, const series& metric,
                  bool in_family) {
  const std::uint64_t scope = in_family ? about.scope : scope_for_new(about);
  const std::lock_guard hold(everything().mutex);
  namesakes& group =
      in_family ? everything().by_scope.at(scope).at(about.name) : claim_name(scope, about, false);
  require(about, group.by_labels.emplace(tags, &metric).second,
          "there is one with that name and those labels");
  return scope;
}

void remove(std::uint64_t scope, const std::string& name, const std::string& tags) noexcept {
  const std::lock_guard hold(everything().mutex);
  namesakes& group = everything().by_scope.find(scope)->second.find(name)->second;
  group.by_labels.erase(tags);
  if (group.by_labels.empty() && !group.is_family) forget_name(scope, name);
}

void open_scope(std::uint64_t scope) {
  const std::lock_guard hold(everything().mutex);
  everything().open_scopes.insert(scope);
}

void close_scope(std::uint64_t scope) noexcept {
  const std::lock_guard hold(everything().mutex);
  everything().open_scopes.erase(scope);
}

void describe(const weft::detail::cluster& cores, std::string& text) {
  const std::uint64_t own = scope_of(cores);
  std::vector<std::uint64_t> visible;
  {
    const std::lock_guard hold(everything().mutex);
    for (const auto& [scope, members] : everything().by_scope) {
      if (scope == own || !everything().open_scopes.contains(scope)) visible.push_back(scope);
    }
  }
  exposition out(text);
  for (const std::uint64_t scope : visible) describe_scope(scope, own, out);
}

}  // namespace weft::metrics::detail::catalogue
