// Shows on standard error what is being measured, and how long is left.
#pragma once

#include <weft/core/time.hpp>

#include <string_view>

namespace weft::compare {

class progress {
 public:
  /// `total` is the number of seconds that all the work is expected to take. The estimate of the
  /// time left is corrected by the pace so far.
  explicit progress(double total, bool visible = true) noexcept;
  progress(const progress&) = delete;
  progress& operator=(const progress&) = delete;
  ~progress();

  /// Throws `interrupted` after Ctrl-C.
  void show(std::string_view step) const;
  void done(double work) noexcept { done_ += work; }

  /// Adds work that was not planned. Work that turned out not to be needed is negative.
  void add(double work) noexcept { total_ += work; }

  [[nodiscard]] double total() const noexcept { return total_; }
  [[nodiscard]] duration elapsed() const noexcept { return now() - started_; }

  /// The time that the rest will take, with `more` work added.
  [[nodiscard]] duration left(double more = 0) const noexcept;

 private:
  double total_;
  double done_ = 0;
  time_point started_ = now();
  bool visible_;
  bool on_terminal_;
};

}  // namespace weft::compare
