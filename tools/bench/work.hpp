// weft's side of the rows that need no server.
#pragma once

#include <weft/core/time.hpp>

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>

namespace weft::bench {

inline constexpr std::size_t read_size = 4096;
inline constexpr int read_depth = 32;

struct work_order {
  duration length{};
  std::filesystem::path file{};
};

/// Runs in a fiber, whose mobility its own fibers inherit, and prints its figures.
using work_function = void (*)(const work_order&);

const std::map<std::string, work_function>& all_work();

}  // namespace weft::bench
