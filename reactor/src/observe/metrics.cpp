// The sums are relaxed, and order nothing. One mutex guards the list of series. A gauge's `set`
// clears the sums of the cores that have added to it, under a lock of that gauge which readers take
// too.
#include <weft/reactor/metrics.hpp>

#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/observe/exposition.hpp"
#include "reactor/src/observe/runtime_metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <stdexcept>
#include <thread>

namespace weft::metrics {
namespace detail {
namespace {

struct catalogue {
  std::mutex mutex;
  std::map<std::string, std::map<std::string, const series*>> by_name_and_labels;
};

catalogue& all_series() {
  static auto* const instance = new catalogue;  // never destroyed: a static metric may outlive it
  return *instance;
}

/// How many per-core copies each sum has. Cores beyond the machine's CPUs share a copy, as they
/// share the CPUs.
std::size_t places() noexcept {
  static const std::size_t count = std::bit_ceil(std::max(std::thread::hardware_concurrency(), 1U));
  return count;
}

bool is_name(std::string_view text) noexcept {
  const auto allowed = [](char each) {
    return each == '_' || (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') ||
           (each >= '0' && each <= '9');
  };
  return !text.empty() && text[0] > '9' && std::ranges::all_of(text, allowed);
}

}  // namespace

series::series(kind type, std::string name, std::string help, labels tags,
               std::vector<double> bounds)
    : type_(type),
      name_(std::move(name)),
      help_(std::move(help)),
      bounds_(std::move(bounds)),
      lines_per_core_((bounds_.size() + 1) / per_line + 1),
      lines_((places() + 1) * lines_per_core_) {
  const auto require = [this](bool condition, std::string_view rule) {
    if (!condition) throw std::invalid_argument(fmt::format("metric \"{}\": {}", name_, rule));
  };
  require(is_name(name_), "a name has letters, digits and _, and does not begin with a digit");
  require(!name_.starts_with("weft_"), "names that begin with weft_ are the runtime's");
  require(name_.ends_with("_total") == (type == kind::counter),
          "a counter's name ends in _total, and no other does");
  require(!help_.empty(), "it needs a help text");
  require(std::ranges::all_of(bounds_, [](double each) { return std::isfinite(each); }) &&
              std::ranges::adjacent_find(bounds_, std::greater_equal()) == bounds_.end(),
          "its bounds must be finite, and ascend");
  std::ranges::sort(tags);
  require(std::ranges::adjacent_find(tags, {}, &labels::value_type::first) == tags.end(),
          "a label is given twice");
  for (const auto& [label, value] : tags) {
    require(is_name(label) && !label.starts_with("__") && label != "le",
            fmt::format("\"{}\" cannot be a label's name", label));
    if (!labels_.empty()) labels_ += ',';
    labels_ += weft::detail::exposition::label(label, value);
  }

  const std::lock_guard hold(all_series().mutex);
  auto& by_name = all_series().by_name_and_labels;
  for (const std::string_view suffix : {"_bucket", "_sum", "_count"}) {
    const auto is_histogram = [&](const std::string& other) {
      return by_name.contains(other) && by_name[other].begin()->second->type_ == kind::histogram;
    };
    const bool shadows = type == kind::histogram && by_name.contains(name_ + std::string(suffix));
    const bool shadowed =
        name_.ends_with(suffix) && is_histogram(name_.substr(0, name_.size() - suffix.size()));
    require(!shadows && !shadowed, "it clashes with the lines of a histogram");
  }
  auto& family = by_name[name_];
  require(family.empty() || family.begin()->second->type_ == type,
          "a metric of another kind has that name");
  require(family.emplace(labels_, this).second, "there is one with that name and those labels");
}

series::~series() {
  const std::lock_guard hold(all_series().mutex);
  const auto family = all_series().by_name_and_labels.find(name_);
  family->second.erase(labels_);
  if (family->second.empty()) all_series().by_name_and_labels.erase(family);
}

void series::add(std::size_t sum, double amount) noexcept {
  const weft::detail::scheduler* here = weft::detail::scheduler::current();
  const std::size_t place = here != nullptr ? here->settings().core & (places() - 1) : places();
  lines_[place * lines_per_core_ + sum / per_line].sums[sum % per_line].fetch_add(
      amount, std::memory_order_relaxed);
}

double series::total(std::size_t sum) const noexcept {
  const std::lock_guard hold(clearing_);
  double all = sum == 0 ? level_.load(std::memory_order_relaxed) : 0;
  for (std::size_t at = sum / per_line; at < lines_.size(); at += lines_per_core_) {
    all += lines_[at].sums[sum % per_line].load(std::memory_order_relaxed);
  }
  return all;
}

void series::set(double value) noexcept {
  const auto has_sum = [](const line& each) {
    return each.sums[0].load(std::memory_order_relaxed) != 0;
  };
  std::unique_lock hold(clearing_, std::defer_lock);
  if (std::ranges::any_of(lines_, has_sum)) {
    hold.lock();
    for (line& each : lines_) {
      if (has_sum(each)) each.sums[0].store(0, std::memory_order_relaxed);
    }
  }
  level_.store(value, std::memory_order_relaxed);
}

void series::observe(double value) noexcept {
  if (std::isnan(value)) return;
  add(0, value);
  add(1 + static_cast<std::size_t>(std::ranges::lower_bound(bounds_, value) - bounds_.begin()), 1);
}

void series::describe(std::string& text) const {
  weft::detail::exposition out(text);
  if (type_ != kind::histogram) {
    out.sample(name_, labels_, total(0));
    return;
  }
  std::vector<double> counts;
  for (std::size_t bucket = 0; bucket <= bounds_.size(); ++bucket)
    counts.push_back(total(1 + bucket));
  out.histogram(name_, labels_, bounds_, counts, total(0));
}

void series::describe_all(std::string& text) {
  constexpr std::array kinds{"counter", "gauge", "histogram"};
  const std::lock_guard hold(all_series().mutex);
  for (const auto& [name, family] : all_series().by_name_and_labels) {
    const series& first = *family.begin()->second;
    weft::detail::exposition(text).family(name, kinds[static_cast<std::size_t>(first.type_)],
                                          first.help_);
    for (const auto& [tags, each] : family) each->describe(text);
  }
}

}  // namespace detail

std::string text() {
  return weft::detail::metrics_text(weft::detail::cluster::current("metrics::text()"));
}

}  // namespace weft::metrics
