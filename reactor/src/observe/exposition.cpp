#include "reactor/src/observe/exposition.hpp"

#include <fmt/format.h>
#include <boost/locale/encoding_utf.hpp>

#include <cmath>
#include <limits>

namespace weft::detail {
namespace {

/// Bytes that are not UTF-8 are dropped: with them, a scraper would refuse the whole text.
std::string quoted_text(std::string_view text, bool in_quotes) {
  std::string safe;
  for (const char each :
       boost::locale::conv::utf_to_utf<char>(text.data(), text.data() + text.size())) {
    if (each == '\\' || each == '\n' || (each == '"' && in_quotes)) safe += '\\';
    safe += each == '\n' ? 'n' : each;
  }
  return safe;
}

std::string spell_number(double value) {
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  return std::isnan(value) ? "NaN" : fmt::format("{}", value);
}

}  // namespace

std::string exposition::label(std::string_view name, std::string_view value) {
  return fmt::format("{}=\"{}\"", name, quoted_text(value, true));
}

void exposition::family(std::string_view name, std::string_view type, std::string_view help) {
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, quoted_text(help, false), type);
}

void exposition::sample(std::string_view name, std::string_view labels, double value) {
  text_ += labels.empty() ? fmt::format("{} {}\n", name, spell_number(value))
                          : fmt::format("{}{{{}}} {}\n", name, labels, spell_number(value));
}

void exposition::histogram(const std::string& name, const std::string& labels,
                           std::span<const double> bounds, std::span<const double> counts,
                           double sum) {
  double so_far = 0;
  for (std::size_t bucket = 0; bucket < counts.size(); ++bucket) {
    const double bound =
        bucket < bounds.size() ? bounds[bucket] : std::numeric_limits<double>::infinity();
    so_far += counts[bucket];
    sample(
        name + "_bucket",
        fmt::format("{}{}{}", labels, labels.empty() ? "" : ",", label("le", spell_number(bound))),
        so_far);
  }
  sample(name + "_sum", labels, sum);
  sample(name + "_count", labels, so_far);
}

}  // namespace weft::detail
