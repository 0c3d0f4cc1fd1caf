// Prometheus's text format.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace weft::detail {

/// Appends to a text. `labels` are results of `label`, with commas between them.
class exposition {
 public:
  explicit exposition(std::string& text) noexcept : text_(text) {}

  static std::string label(std::string_view name, std::string_view value);

  void family(std::string_view name, std::string_view type, std::string_view help);
  void sample(std::string_view name, std::string_view labels, double value);

  /// `counts` has one entry for each bound, and one for what is above the last.
  void histogram(const std::string& name, const std::string& labels, std::span<const double> bounds,
                 std::span<const double> counts, double sum);

 private:
  std::string& text_;
};

}  // namespace weft::detail
