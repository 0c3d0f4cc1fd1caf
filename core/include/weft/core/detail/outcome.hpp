// Carries what a function returned or threw to the code that waits for it.
#pragma once

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace weft::detail {

/// Results cross between fibers and cores by value.
template <class F, class... Args>
using value_of = std::remove_cvref_t<std::invoke_result_t<F, Args...>>;

/// `std::optional` that also takes `void`.
template <class T>
class value_slot {
 public:
  template <class F>
  void fill(F& function) {
    value_.emplace(function());
  }
  T take() {
    T value = std::move(*value_);  // NOLINT(bugprone-unchecked-optional-access): after fill()
    value_.reset();
    return value;
  }
  void reset() noexcept { value_.reset(); }

 private:
  std::optional<T> value_;
};

template <>
class value_slot<void> {
 public:
  template <class F>
  void fill(F& function) {
    static_cast<void>(function());
  }
  void take() noexcept {}
  void reset() noexcept {}
};

template <class T>
class outcome {
 public:
  template <class F>
  void capture(F&& function) noexcept {
    try {
      value_.fill(function);
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  T take() {
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return value_.take();
  }

 private:
  [[no_unique_address]] value_slot<T> value_;
  std::exception_ptr error_;
};

}  // namespace weft::detail
