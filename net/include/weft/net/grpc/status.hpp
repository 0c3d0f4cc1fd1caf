// How a gRPC call ends.
#pragma once

#include <weft/core/result.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

namespace weft::grpc {

/// These are gRPC's own, with its numbers.
enum class code : std::uint8_t {
  ok,
  cancelled,
  unknown,
  invalid_argument,
  deadline_exceeded,
  not_found,
  already_exists,
  permission_denied,
  resource_exhausted,
  failed_precondition,
  aborted,
  out_of_range,
  unimplemented,
  internal,
  unavailable,
  data_loss,
  unauthenticated,
};

/// Gives the name as gRPC spells it, such as "NOT_FOUND".
std::string_view to_string(code value) noexcept;

struct status {
  status() noexcept = default;
  status(grpc::code chosen, std::string text) noexcept : code(chosen), message(std::move(text)) {}

  /// A cancellation is `cancelled`, a timeout is `deadline_exceeded`, and any other failure is
  /// `unknown`.
  explicit status(std::error_code failure);

  /// Like an error code, it is true for a failure.
  explicit operator bool() const noexcept { return code != code::ok; }
  bool operator==(grpc::code other) const noexcept { return code == other; }

  /// Throws a `grpc::error`.
  [[noreturn]] void raise() const;

  grpc::code code = code::ok;
  std::string message;
};

/// What `value()` of a failed result throws. If it leaves a handler, its status ends the call.
class error : public std::system_error {
 public:
  explicit error(grpc::status failed);

  [[nodiscard]] const grpc::status& status() const noexcept { return status_; }

 private:
  grpc::status status_;
};

template <class T>
using result = weft::result<T, status>;

}  // namespace weft::grpc
