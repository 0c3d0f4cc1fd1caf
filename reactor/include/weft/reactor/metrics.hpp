// Metrics in Prometheus's text format: the runtime's, and a program's own.
//
// A program's metric is in `text()` for as long as it lives. It may be made, used and destroyed on
// any thread, also with no runtime. Each core adds to a cache line of its own, and the cores are
// summed when the metric is read.
#pragma once

#include <weft/core/detail/spin_lock.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::metrics {

/// Pairs of a label's name and its value. Metrics may share a name if they are of the same kind and
/// their labels differ.
using labels = std::vector<std::pair<std::string, std::string>>;

namespace detail {

/// One metric's sums, and its entry in the process's list.
class series {
 public:
  enum class kind : unsigned char { counter, gauge, histogram };

  /// Throws `std::invalid_argument` for a name that is malformed, or taken.
  series(kind type, std::string name, std::string help, labels tags, std::vector<double> bounds);
  series(const series&) = delete;
  series& operator=(const series&) = delete;
  ~series();

  /// Sum 0 is the value. A histogram has one more for each bucket.
  void add(std::size_t sum, double amount) noexcept;
  [[nodiscard]] double total(std::size_t sum) const noexcept;
  void set(double value) noexcept;
  void observe(double value) noexcept;

  /// Appends every metric that exists to `text`.
  static void describe_all(std::string& text);

 private:
  static constexpr std::size_t per_line = weft::detail::cache_line / sizeof(double);

  struct alignas(weft::detail::cache_line) line {
    std::array<std::atomic<double>, per_line> sums{};
  };

  void describe(std::string& text) const;

  kind type_;
  std::string name_;
  std::string help_;
  std::string labels_;
  std::vector<double> bounds_;
  std::size_t lines_per_core_;
  std::vector<line> lines_;
  alignas(weft::detail::cache_line) std::atomic<double> level_{0};  // the value last given to `set`
  mutable weft::detail::spin_lock clearing_;
};

}  // namespace detail

/// A count that only rises. Its name ends in `_total`. All three kinds throw
/// `std::invalid_argument` for a name that Prometheus would refuse or that is taken.
class counter {
 public:
  counter(std::string name, std::string help, labels tags = {})
      : series_(detail::series::kind::counter, std::move(name), std::move(help), std::move(tags),
                {}) {}

  /// An amount that is not above zero is ignored.
  void add(double amount = 1) noexcept {
    if (amount > 0) series_.add(0, amount);
  }
  [[nodiscard]] double value() const noexcept { return series_.total(0); }

 private:
  detail::series series_;
};

/// A level that rises and falls.
class gauge {
 public:
  gauge(std::string name, std::string help, labels tags = {})
      : series_(detail::series::kind::gauge, std::move(name), std::move(help), std::move(tags),
                {}) {}

  void add(double amount = 1) noexcept { series_.add(0, amount); }
  void subtract(double amount = 1) noexcept { add(-amount); }

  /// Slower than `add`: it reads every core's cache line, and writes to one that all cores share.
  void set(double level) noexcept { series_.set(level); }
  [[nodiscard]] double value() const noexcept { return series_.total(0); }

 private:
  detail::series series_;
};

/// Counts how many observed values were at or below each of `bounds`, which must ascend.
class histogram {
 public:
  histogram(std::string name, std::string help, std::vector<double> bounds, labels tags = {})
      : series_(detail::series::kind::histogram, std::move(name), std::move(help), std::move(tags),
                std::move(bounds)) {}

  /// A value that is not a number is ignored.
  void observe(double value) noexcept { series_.observe(value); }

 private:
  detail::series series_;
};

/// The metrics of the caller's runtime, and the program's own. It does not wait for the other
/// cores.
std::string text();

inline constexpr std::string_view content_type = "text/plain; version=0.0.4; charset=utf-8";

}  // namespace weft::metrics
