// The sums are relaxed, and order nothing. A gauge's `set` clears the sums of the cores that have
// added to it, under a lock of that gauge which readers take too.
#include <weft/reactor/metrics.hpp>

#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/observe/metric_catalogue.hpp"
#include "reactor/src/observe/runtime_metrics.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <thread>

namespace weft::metrics {
namespace detail {
namespace {

/// How many per-core copies each sum has. Cores beyond the machine's CPUs share a copy, as they
/// share the CPUs.
std::size_t places() noexcept {
  static const std::size_t count = std::bit_ceil(std::max(std::thread::hardware_concurrency(), 1U));
  return count;
}

std::string checked_labels(const heading& about, labels tags) {
  std::vector<std::string> names;
  names.reserve(tags.size());
  for (const auto& [name, value] : tags) names.push_back(name);
  catalogue::check_label_names(about, std::move(names));
  return catalogue::spell_labels(std::move(tags));
}

}  // namespace

series::series(const heading& about, labels tags)
    : series(about, checked_labels(about, std::move(tags)), false) {}

series::series(const membership& member) : series(member.about, member.labels, true) {}

series::series(const heading& about, std::string labels, bool in_family)
    : type_(about.type),
      name_(about.name),
      labels_(std::move(labels)),
      bounds_(about.bounds),
      lines_per_core_((bounds_.size() + 1) / per_line + 1),
      lines_((places() + 1) * lines_per_core_) {
  scope_ = catalogue::add(about, labels_, *this, in_family);
}

series::~series() {
  catalogue::remove(scope_, name_, labels_);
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

reading series::read() const {
  reading now{labels_, total(0), bounds_};
  for (std::size_t bucket = 0; type_ == kind::histogram && bucket <= bounds_.size(); ++bucket) {
    now.counts.push_back(total(1 + bucket));
  }
  return now;
}

}  // namespace detail

counter::counter(std::string name, std::string help, labels tags)
    : series({type, std::move(name), std::move(help)}, std::move(tags)) {}

gauge::gauge(std::string name, std::string help, labels tags)
    : series({type, std::move(name), std::move(help)}, std::move(tags)) {}

histogram::histogram(std::string name, std::string help, std::vector<double> bounds, labels tags)
    : series({type, std::move(name), std::move(help), std::move(bounds)}, std::move(tags)) {}

std::string text() {
  return weft::detail::metrics_text(weft::detail::cluster::current("metrics::text()"));
}

}  // namespace weft::metrics
