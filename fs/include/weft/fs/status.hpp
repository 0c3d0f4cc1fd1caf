// What is known about a file.
#pragma once

#include <chrono>
#include <cstdint>

namespace weft::fs {

enum class kind : std::uint8_t { regular, directory, other };

struct status {
  fs::kind kind = fs::kind::other;
  std::uint64_t size = 0;
  unsigned permissions = 0;
  std::chrono::system_clock::time_point modified;
};

}  // namespace weft::fs
