#include "reactor/src/observe/metric_catalogue.hpp"

#include "reactor/src/observe/exposition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <stdexcept>

namespace weft::metrics::detail::catalogue {
namespace {

using weft::detail::exposition;

/// The metrics of one name.
struct namesakes {
  kind type;
  std::string help;
  bool is_family;
  std::map<std::string, const series*> by_labels{};
};

struct all_metrics {
  std::mutex mutex;
  std::map<std::string, namesakes> by_name;
};

all_metrics& everything() {
  static auto* const instance = new all_metrics;  // never destroyed: a static metric may outlive it
  return *instance;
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
void check_against_histograms(const heading& about) {
  const auto& by_name = everything().by_name;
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
namesakes& claim_name(const heading& about, bool for_family) {
  check_heading(about);
  check_against_histograms(about);
  const auto [place, is_new] =
      everything().by_name.try_emplace(about.name, namesakes{about.type, about.help, for_family});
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
batch batch_after(const batch& last) {
  constexpr std::size_t most = 32;
  const std::lock_guard hold(everything().mutex);
  const auto& by_name = everything().by_name;
  for (auto place = by_name.lower_bound(last.name); place != by_name.end(); ++place) {
    const auto& [name, group] = *place;
    const auto& members = group.by_labels;
    auto member =
        name == last.name ? members.upper_bound(last.readings.back().labels) : members.begin();
    if (member == members.end()) continue;
    batch next{name, group.type, group.help, {}};
    for (; member != members.end() && next.readings.size() < most; ++member) {
      next.readings.push_back(member->second->read());
    }
    return next;
  }
  return {};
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

void reserve(const heading& about) {
  const std::lock_guard hold(everything().mutex);
  claim_name(about, true);
}

void release(const std::string& name) noexcept {
  const std::lock_guard hold(everything().mutex);
  everything().by_name.erase(name);
}

void add(const heading& about, const std::string& tags, const series& metric, bool in_family) {
  const std::lock_guard hold(everything().mutex);
  namesakes& group = in_family ? everything().by_name.at(about.name) : claim_name(about, false);
  require(about, group.by_labels.emplace(tags, &metric).second,
          "there is one with that name and those labels");
}

void remove(const std::string& name, const std::string& tags) noexcept {
  const std::lock_guard hold(everything().mutex);
  const auto place = everything().by_name.find(name);
  namesakes& group = place->second;
  group.by_labels.erase(tags);
  if (group.by_labels.empty() && !group.is_family) everything().by_name.erase(place);
}

void describe(std::string& text) {
  constexpr std::array kinds{"counter", "gauge", "histogram"};
  exposition out(text);
  for (batch last, next; !(next = batch_after(last)).readings.empty(); last = std::move(next)) {
    if (next.name != last.name)
      out.family(next.name, kinds.at(static_cast<std::size_t>(next.type)), next.help);
    for (const reading& each : next.readings) {
      next.type == kind::histogram
          ? out.histogram(next.name, each.labels, each.bounds, each.counts, each.value)
          : out.sample(next.name, each.labels, each.value);
    }
  }
}

}  // namespace weft::metrics::detail::catalogue
