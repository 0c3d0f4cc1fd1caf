// Seeded interference for property tests: deadlines and cancellations at random moments.
#pragma once

#include "variants.hpp"

#include <random>

namespace weft::test {

class churn {
 public:
  explicit churn(unsigned seed) : random_(seed) {}

  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }

  /// Runs `operation` undisturbed, under a short deadline, or in a fiber that is soon cancelled.
  template <class F>
  auto disturb(F operation) {
    switch (below(4)) {
      case 0:
        return with_timeout(below(30) * 1us, operation);
      case 1: {
        auto fiber = spawn(starting_on(below(4)), operation);
        for (unsigned turns = below(4); turns > 0; --turns) yield();
        fiber.cancel();
        return fiber.join();
      }
      default:
        return operation();
    }
  }

 private:
  std::minstd_rand random_;
};

inline bool interrupted(std::error_code error) {
  return error == std::errc::operation_canceled || error == std::errc::timed_out;
}

}  // namespace weft::test
