// Carries what a function returned or threw to the code that waits for it.
#pragma once

#include <weft/core/detail/panic.hpp>
#include <weft/core/result.hpp>

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace weft::detail {

/// What `F` returns, without reference or const: results cross between fibers and cores by value.
template <class F, class... Args>
using value_of = std::remove_cvref_t<std::invoke_result_t<F, Args...>>;

template <class T>
inline constexpr bool is_result = false;
template <class T, class Error>
inline constexpr bool is_result<result<T, Error>> = true;

/// Drops the function's value, but not its failure: a `result` that is an error is thrown.
template <class F>
void run_or_throw(F&& function) {
  if constexpr (is_result<value_of<F&>>) {
    static_cast<void>(function().value());
  } else {
    static_cast<void>(function());
  }
}

// GCC 12 loses track of an optional inside an optional, and would warn in users' code.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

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
    run_or_throw(function);
  }
  void take() noexcept {}
  void reset() noexcept {}
};

template <class T>
class outcome {
 public:
  outcome() noexcept = default;
  outcome(const outcome&) = delete;
  outcome& operator=(const outcome&) = delete;
  ~outcome() {
    if (error_) report_unobserved("work whose result nobody took", error_);
  }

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

#pragma GCC diagnostic pop

/// `result<T>`, or `T` itself if that is a `result` already. Results are not nested, because an
/// error inside a success is easy to miss.
template <class T>
using flat_result = std::conditional_t<is_result<T>, T, result<T>>;

/// Takes the value out of a `value_slot` or an `outcome`.
auto as_result(auto& holder) -> result<decltype(holder.take())> {
  if constexpr (std::is_void_v<decltype(holder.take())>) {
    holder.take();
    return {};
  } else {
    return {std::in_place, holder.take()};
  }
}

auto as_flat_result(auto& holder) -> flat_result<decltype(holder.take())> {
  if constexpr (is_result<decltype(holder.take())>) {
    return holder.take();
  } else {
    return as_result(holder);
  }
}

template <class Result>
Result failure_as(std::error_code cause) {
  return Result(decltype(std::declval<Result>().error())(cause));
}

}  // namespace weft::detail
