// What the three kinds of metric, and their families, are made of.
#pragma once

#include <weft/core/detail/spin_lock.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::metrics::detail {

enum class kind : unsigned char { counter, gauge, histogram };

/// All that describes a metric, but for its labels.
struct heading {
  kind type = kind::counter;
  std::string name;
  std::string help;
  std::vector<double> bounds{};
  bool of_runtime = false;  ///< Only such a name may begin with "weft_".
  std::uint64_t scope = 0;  ///< A family's, in the catalogue.
};

/// A new member of a family.
struct membership {
  const heading& about;
  std::string labels;  ///< As they stand between the braces of the text format.
};

/// One metric at one moment.
struct reading {
  std::string labels;
  double value = 0;  ///< For a histogram, the sum of what it has observed.
  std::vector<double> bounds{};
  std::vector<double> counts{};  ///< A histogram has one for each bucket.
};

/// One metric's sums. It is in the process's catalogue for as long as it lives.
class series {
 public:
  /// Throws `std::invalid_argument` for a name that is malformed, or taken.
  series(const heading& about, std::vector<std::pair<std::string, std::string>> tags);
  explicit series(const membership& member);
  series(const series&) = delete;
  series& operator=(const series&) = delete;
  virtual ~series();

  /// Sum 0 is the value. A histogram has one more for each bucket.
  void add(std::size_t sum, double amount) noexcept;
  [[nodiscard]] double total(std::size_t sum) const noexcept;
  void set(double value) noexcept;
  void observe(double value) noexcept;

  [[nodiscard]] reading read() const;

 private:
  static constexpr std::size_t per_line = weft::detail::cache_line / sizeof(double);

  struct alignas(weft::detail::cache_line) line {
    std::array<std::atomic<double>, per_line> sums{};
  };

  series(const heading& about, std::string labels, bool in_family);

  kind type_;
  std::uint64_t scope_ = 0;
  std::string name_;
  std::string labels_;
  std::vector<double> bounds_;
  std::size_t lines_per_core_;
  std::vector<line> lines_;
  alignas(weft::detail::cache_line) std::atomic<double> level_{0};  // the value last given to `set`
  mutable weft::detail::spin_lock clearing_;
};

/// The members of one family, by the values of their labels. Any thread may use it.
class series_table {
 public:
  using factory = std::unique_ptr<series> (*)(const membership&);

  series_table(heading about, std::vector<std::string> label_names, std::size_t most, factory make);
  series_table(const series_table&) = delete;
  series_table& operator=(const series_table&) = delete;
  ~series_table();

  series& find_or_add(std::span<const std::string_view> values);

 private:
  class contents;

  std::unique_ptr<contents> contents_;
};

}  // namespace weft::metrics::detail
