#include "kv/keys/glob.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace weft::kv {
namespace {

/// Takes the rest of a set off `pattern`, and tells whether `letter` is in it.
bool take_set(std::string_view& pattern, unsigned char letter) noexcept {
  const bool negated = pattern.starts_with('^');
  pattern.remove_prefix(negated ? 1 : 0);
  bool found = false;
  while (!pattern.empty() && pattern[0] != ']') {
    const bool escaped = pattern.size() >= 2 && pattern[0] == '\\';
    const bool is_range = !escaped && pattern.size() >= 3 && pattern[1] == '-';
    const auto first = static_cast<unsigned char>(pattern[escaped ? 1 : 0]);
    const auto last = is_range ? static_cast<unsigned char>(pattern[2]) : first;
    found |= letter >= std::min(first, last) && letter <= std::max(first, last);
    pattern.remove_prefix(escaped ? 2 : is_range ? 3 : 1);
  }
  pattern.remove_prefix(pattern.empty() ? 0 : 1);
  return found != negated;
}

/// Takes what stands for one character off `pattern`, and tells whether `letter` fits it.
bool take_one(std::string_view& pattern, char letter) noexcept {
  const bool escaped = pattern.size() >= 2 && pattern[0] == '\\';
  const char wanted = pattern[escaped ? 1 : 0];
  pattern.remove_prefix(escaped ? 2 : 1);
  if (!escaped && wanted == '[') return take_set(pattern, static_cast<unsigned char>(letter));
  return wanted == letter || (!escaped && wanted == '?');
}

}  // namespace

bool matches_glob(std::string_view pattern, std::string_view text) noexcept {
  // Only the latest star ever needs to take more, so the time is never exponential.
  std::optional<std::pair<std::string_view, std::string_view>> after_star;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      if (pattern.empty()) return true;
      after_star = {pattern, text};
    } else if (!pattern.empty() && take_one(pattern, text[0])) {
      text.remove_prefix(1);
    } else if (after_star) {
      after_star->second.remove_prefix(1);
      pattern = after_star->first;
      text = after_star->second;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace weft::kv
