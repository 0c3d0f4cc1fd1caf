// Metrics in Prometheus's text format: the runtime's, and a program's own.
//
// A program's metric is in `text()` for as long as it lives. It may be made, used and destroyed on
// any thread, also with no runtime. Each core adds to a cache line of its own, and the cores are
// summed when the metric is read.
#pragma once

#include <weft/reactor/detail/metric_series.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::metrics {

/// Pairs of a label's name and its value. Metrics may share a name if they are of the same kind and
/// their labels differ.
using labels = std::vector<std::pair<std::string, std::string>>;

template <class Metric>
class family;

/// A count that only rises. Its name ends in `_total`. All three kinds throw
/// `std::invalid_argument` for a name that Prometheus would refuse or that is taken.
class counter : private detail::series {
 public:
  counter(std::string name, std::string help, labels tags = {});

  /// An amount that is not above zero is ignored.
  void add(double amount = 1) noexcept {
    if (amount > 0) series::add(0, amount);
  }
  [[nodiscard]] double value() const noexcept { return total(0); }

 private:
  friend class family<counter>;
  static constexpr detail::kind type = detail::kind::counter;
  explicit counter(const detail::membership& member) : series(member) {}
};

/// A level that rises and falls.
class gauge : private detail::series {
 public:
  gauge(std::string name, std::string help, labels tags = {});

  void add(double amount = 1) noexcept { series::add(0, amount); }
  void subtract(double amount = 1) noexcept { add(-amount); }

  /// Slower than `add`: it reads every core's cache line, and writes to one that all cores share.
  void set(double level) noexcept { series::set(level); }
  [[nodiscard]] double value() const noexcept { return total(0); }

 private:
  friend class family<gauge>;
  static constexpr detail::kind type = detail::kind::gauge;
  explicit gauge(const detail::membership& member) : series(member) {}
};

/// Counts how many observed values were at or below each of `bounds`, which must ascend.
class histogram : private detail::series {
 public:
  histogram(std::string name, std::string help, std::vector<double> bounds, labels tags = {});

  /// A value that is not a number is ignored.
  void observe(double value) noexcept { series::observe(value); }

 private:
  friend class family<histogram>;
  static constexpr detail::kind type = detail::kind::histogram;
  explicit histogram(const detail::membership& member) : series(member) {}
};

struct family_options {
  /// The names of the labels, in the order in which `with` takes their values.
  std::vector<std::string> labels;
  /// The most combinations of values that get a metric of their own, from 1 to a million.
  std::size_t most = 1000;
  /// The bounds of a histogram's buckets.
  std::vector<double> bounds{};
};

/// The value that every label has in the metric which takes what a family has no room for.
inline constexpr std::string_view overflow = "(overflow)";

/// Counters, gauges or histograms of one name, whose labels' values are known only at run time.
template <class Metric>
class family {
 public:
  /// Throws `std::invalid_argument` as a single metric does, and if any other has that name.
  family(std::string name, std::string help, family_options options)
      : family(detail::heading{Metric::type, std::move(name), std::move(help),
                               std::move(options.bounds)},
               std::move(options.labels), options.most) {}

  /// This is for weft's own families.
  family(detail::heading about, std::vector<std::string> label_names, std::size_t most)
      : members_(std::move(about), std::move(label_names), most, make_member) {}

  /// The metric with these values of the labels. It is made at its first use, and lives as long as
  /// the family. Finding one that exists takes no lock. If the family is full, or a value is longer
  /// than 256 bytes, this is the `overflow` metric. Throws `std::invalid_argument` unless there is
  /// one value for each label.
  Metric& with(const std::convertible_to<std::string_view> auto&... values) {
    const std::array<std::string_view, sizeof...(values)> texts{std::string_view(values)...};
    return static_cast<Metric&>(members_.find_or_add(texts));
  }

 private:
  static std::unique_ptr<detail::series> make_member(const detail::membership& member) {
    return std::unique_ptr<detail::series>(new Metric(member));
  }

  detail::series_table members_;
};

/// The metrics of the caller's runtime, and the program's own. It does not wait for the other
/// cores.
std::string text();

inline constexpr std::string_view content_type = "text/plain; version=0.0.4; charset=utf-8";

}  // namespace weft::metrics
