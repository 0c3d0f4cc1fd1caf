// Expected failures as values.
#pragma once

#include <concepts>
#include <optional>
#include <system_error>
#include <type_traits>
#include <utility>

namespace weft {

/// Failures that have no errno. Cancellation is `std::errc::operation_canceled`, and a missed
/// deadline is `std::errc::timed_out`.
enum class errc {
  end_of_stream = 1,  ///< The peer has finished sending, or the server is draining.
  too_long,           ///< The input is longer than the limit that the caller gave.
  closed,             ///< The channel, gate, socket or file has been closed.
  lagged,             ///< The receiver of a broadcast has missed some items.
  damaged,            ///< Stored data is not what was written.
  unknown_format,     ///< Stored data is of another kind, or from a later version.
};

std::error_code make_error_code(errc code) noexcept;

/// `errno` as an error code.
std::error_code last_os_error() noexcept;

namespace detail {

[[noreturn]] void throw_error(std::error_code error);

[[noreturn]] void throw_error(const auto& error) {
  error.raise();
}

}  // namespace detail

}  // namespace weft

template <>
struct std::is_error_code_enum<weft::errc> : std::true_type {};

namespace weft {

/// Holds a value, or the reason why there is none. Asking a failed result for its value throws
/// `std::system_error`. With another `Error` type, it calls that error's `raise()` to throw.
template <class T, class Error = std::error_code>
class [[nodiscard]] result {
 public:
  using value_type = T;

  template <class U = T>
    requires(!std::same_as<std::remove_cvref_t<U>, result> && std::convertible_to<U, T>)
  result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}

  /// Makes a success from a value that could be mistaken for a failure, such as an error code.
  template <class U>
  result(std::in_place_t /*tag*/, U&& value) : value_(std::in_place, std::forward<U>(value)) {}

  result(Error error) noexcept : error_(std::move(error)) {}
  result(std::errc error) noexcept : result(Error(std::make_error_code(error))) {}
  result(errc error) noexcept : result(Error(make_error_code(error))) {}

  [[nodiscard]] bool has_value() const noexcept { return value_.has_value(); }
  explicit operator bool() const noexcept { return has_value(); }

  /// Returns the error, or an empty `Error` if there is a value.
  [[nodiscard]] Error error() const { return error_ ? *error_ : Error(); }

  T& value() & { return checked(*this); }
  [[nodiscard]] const T& value() const& { return checked(*this); }
  T value() && { return std::move(checked(*this)); }

  T& operator*() & { return checked(*this); }
  const T& operator*() const& { return checked(*this); }
  T operator*() && { return std::move(checked(*this)); }
  T* operator->() { return &checked(*this); }
  const T* operator->() const { return &checked(*this); }

 private:
  static auto& checked(auto& self) {
    if (!self.value_) detail::throw_error(self.error());
    return *self.value_;
  }

  // Exactly one is set. A `std::variant` would be slow to compile for each `T`.
  std::optional<T> value_;
  std::optional<Error> error_;
};

template <class Error>
class [[nodiscard]] result<void, Error> {
 public:
  using value_type = void;

  result() noexcept = default;
  /// An empty error is a success.
  result(Error error) noexcept {
    if (error) error_ = std::move(error);
  }
  result(std::errc error) noexcept : result(Error(std::make_error_code(error))) {}
  result(errc error) noexcept : result(Error(make_error_code(error))) {}

  [[nodiscard]] bool has_value() const noexcept { return !error_; }
  explicit operator bool() const noexcept { return has_value(); }
  [[nodiscard]] Error error() const { return error_ ? *error_ : Error(); }

  void value() const {
    if (error_) detail::throw_error(*error_);
  }

 private:
  std::optional<Error> error_;
};

}  // namespace weft
