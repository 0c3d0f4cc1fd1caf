// Shows on standard error what is being measured, and how long is left.
#pragma once

#include <weft/core/time.hpp>

#include <string_view>

namespace weft::compare {

class progress {
 public:
  /// `total` is the number of seconds that all the work is expected to take. The estimate of the
  /// time left is corrected by the pace so far.
  explicit progress(double total) noexcept;
  progress(const progress&) = delete;
  progress& operator=(const progress&) = delete;
  ~progress();

  /// Throws `interrupted` after Ctrl-C.
  void show(std::string_view step) const;
  void done(double work) noexcept { done_ += work; }

  /// Takes work that turned out not to be needed off the total.
  void skip(double work) noexcept { total_ -= work; }

  [[nodiscard]] duration elapsed() const noexcept { return now() - started_; }
  [[nodiscard]] duration left() const noexcept;

 private:
  double total_;
  double done_ = 0;
  time_point started_ = now();
  bool on_terminal_;
};

}  // namespace weft::compare
