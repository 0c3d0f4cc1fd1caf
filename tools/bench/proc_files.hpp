// Amounts of memory, from /proc.
#pragma once

#include <fmt/format.h>

#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weft::bench {

/// From a line such as "VmRSS: 1234 kB".
inline double bytes_in(const char* path, std::string_view label) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (double kibibytes = 0; word == label && file >> kibibytes) return kibibytes * 1024;
  }
  throw std::runtime_error(fmt::format("{} has no {}", path, label));
}

}  // namespace weft::bench
