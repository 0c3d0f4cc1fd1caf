// Cheap, repeatable choices for chaos and for picking victims.
#pragma once

#include <weft/reactor/shard_of.hpp>

#include <cstdint>

namespace weft::detail {

class random_source {
 public:
  explicit random_source(std::uint64_t seed) noexcept : state_(stable_hash(seed)) {}

  /// From 0 to `bound - 1`.
  unsigned below(unsigned bound) noexcept { return shard_of(++state_, bound); }

 private:
  std::uint64_t state_;
};

}  // namespace weft::detail
