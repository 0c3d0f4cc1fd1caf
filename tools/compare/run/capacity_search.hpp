// Finds the highest load that meets a target: it doubles or halves the load until one load meets it
// and another does not, and then narrows the gap between them.
#pragma once

#include "compare/run/results.hpp"

#include <algorithm>
#include <cmath>

namespace weft::compare {

class capacity_search {
 public:
  /// A search takes about this many runs.
  static constexpr unsigned usual_steps = 8;

  capacity_search(double first, double lowest, double highest) noexcept
      : next_(first), lowest_(std::min(lowest, first)), highest_(std::max(highest, first)) {}

  [[nodiscard]] bool finished() const noexcept { return next_ == 0; }
  [[nodiscard]] double next() const noexcept { return next_; }

  /// Records whether the load `next()` met the target. `generator_behind` says that the generator
  /// was late, so that a miss may not be the server's fault.
  void record(bool met, bool generator_behind) noexcept {
    constexpr double close_enough = 1.025;
    (met ? met_ : missed_) = next_;
    if (!met) generator_behind_ = generator_behind;
    if (missed_ == 0) {
      next_ = met_ < highest_ ? std::min(2 * met_, highest_) : 0;
    } else if (met_ == 0) {
      next_ = missed_ / 2 >= lowest_ ? missed_ / 2 : 0;
    } else {
      next_ = missed_ / met_ > close_enough ? std::sqrt(met_ * missed_) : 0;
    }
  }

  [[nodiscard]] capacity found() const noexcept {
    return {met_, met_ > 0 && (missed_ == 0 || generator_behind_)};
  }

 private:
  double next_;
  double lowest_;
  double highest_;
  double met_ = 0;
  double missed_ = 0;
  bool generator_behind_ = false;
};

}  // namespace weft::compare
