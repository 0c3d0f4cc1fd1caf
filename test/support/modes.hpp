// For tests that are too heavy for `main_variants`, or that need a process of their own.
#pragma once

#include "variants.hpp"

namespace weft::test {

/// Each driver in each steal mode, once.
inline std::vector<variant> each_mode(unsigned cores = 2, mobility kind = mobile) {
  std::vector<variant> variants;
  for (const backend driver : backends()) {
    for (const steal_mode mode : steal_modes()) {
      variants.push_back({{.cores = cores, .steal = mode, .backend = driver}, kind});
    }
  }
  return variants;
}

/// One mode's part of `total` repetitions, rounded up.
inline int share_of(int total) {
  const auto modes = static_cast<int>(each_mode().size());
  return (scaled(total) + modes - 1) / modes;
}

}  // namespace weft::test
