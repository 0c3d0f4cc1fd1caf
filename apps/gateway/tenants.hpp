// Who may use the gateway, and how much.
#pragma once

#include <weft/weft.hpp>

#include <algorithm>
#include <cctype>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>

namespace gateway {

struct tenant {
  std::string name;
  double rate = 0;   ///< How many requests it may make in a second.
  double burst = 0;  ///< How many it may make at once.

  bool operator==(const tenant& other) const = default;
};

using tenants_by_key = std::unordered_map<std::string, tenant>;

/// Each line is "NAME KEY RATE BURST". One that begins with "#" is a comment.
inline tenants_by_key read_tenants(const std::string& path) {
  constexpr std::size_t largest_file = std::size_t{64} << 20;
  std::string text = weft::fs::read_file(path, largest_file).value();
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark))
    text.erase(0, mark.size());

  tenants_by_key found;
  std::unordered_map<std::string, tenant> by_name;
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line); weft::maybe_yield()) {
    ++number;
    const auto require = [&](bool condition, const char* rule) {
      if (!condition) throw std::runtime_error(fmt::format("{}, line {}: {}", path, number, rule));
    };
    std::istringstream words(line);
    tenant next;
    std::string key;
    std::string rest;
    if (!(words >> next.name) || next.name.starts_with('#')) continue;
    require(words >> key >> next.rate >> next.burst && (!(words >> rest) || rest.starts_with('#')),
            "expected NAME KEY RATE BURST");
    require(next.rate > 0 && next.burst >= 1, "the rate must be above 0, and the burst at least 1");
    require(std::ranges::none_of(next.name, [](unsigned char each) { return std::iscntrl(each); }),
            "the name has a control character");
    require(found.emplace(key, next).second, "an earlier line has the same key");
    require(by_name.emplace(next.name, next).first->second == next,
            "an earlier line gives this name other limits");
  }
  // An empty file is most likely still being written. One with only comments lets nobody in.
  if (text.empty()) throw std::runtime_error(fmt::format("{} is empty", path));
  return found;
}

/// It gains a tenant's `rate` tokens a second, up to its `burst`, and begins full.
class token_bucket {
 public:
  /// Takes a token and returns 0, or else returns the seconds until there will be one.
  double take(const tenant& owner) noexcept {
    const weft::time_point now = weft::now();
    const std::chrono::duration<double> passed = now - std::exchange(updated_, now);
    missing_ = std::clamp(missing_ - passed.count() * owner.rate, 0.0, owner.burst);
    if (missing_ + 1 > owner.burst) return (missing_ + 1 - owner.burst) / owner.rate;
    ++missing_;
    return 0;
  }

 private:
  double missing_ = 0;
  weft::time_point updated_;
};

}  // namespace gateway
