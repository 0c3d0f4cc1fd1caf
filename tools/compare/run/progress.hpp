// What is being measured and how long is left, on standard error.
#pragma once

#include <weft/core/time.hpp>

#include <string_view>

namespace weft::compare {

class progress {
 public:
  /// Work is counted in the seconds that it is expected to take. The estimate corrects itself.
  explicit progress(double total) noexcept;
  progress(const progress&) = delete;
  progress& operator=(const progress&) = delete;
  ~progress();

  /// Throws `interrupted` after Ctrl-C.
  void show(std::string_view step) const;
  void done(double work) noexcept { done_ += work; }

  /// For work that turned out not to be needed.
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
