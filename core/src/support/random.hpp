// Cheap, repeatable choices: for fairness, for chaos and for picking victims.
#pragma once

#include <cstdint>

namespace weft::detail {

class random_source {
 public:
  explicit random_source(std::uint64_t seed) noexcept : state_(~seed * multiplier) {}

  /// From 0 to `bound - 1`.
  unsigned below(unsigned bound) noexcept {
    state_ = state_ * multiplier + 1;
    return static_cast<unsigned>((state_ >> 32) * bound >> 32);
  }

 private:
  /// Knuth's multiplier for a 64-bit linear congruential generator. Only the state's high bits are
  /// random enough to use.
  static constexpr std::uint64_t multiplier = 6364136223846793005;

  std::uint64_t state_;
};

}  // namespace weft::detail
