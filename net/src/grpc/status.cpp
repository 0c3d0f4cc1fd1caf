#include <weft/net/grpc/status.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>

#include <array>

namespace weft::grpc {
namespace {

class status_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft.grpc"; }

  [[nodiscard]] std::string message(int value) const override {
    return std::string(to_string(static_cast<code>(value)));
  }

  [[nodiscard]] std::error_condition default_error_condition(int value) const noexcept override {
    if (static_cast<code>(value) == code::deadline_exceeded) return std::errc::timed_out;
    return {value, *this};
  }
};

std::error_code as_error_code(code value) noexcept {
  // The runtime is silent about a cancellation, so only this fiber's own may look like one.
  if (value == code::cancelled && weft::detail::in_fiber() &&
      check_cancelled().error() == std::errc::operation_canceled)
    return make_error_code(std::errc::operation_canceled);
  static const status_category category;
  return {static_cast<int>(value), category};
}

}  // namespace

std::string_view to_string(code value) noexcept {
  static constexpr std::array<std::string_view, 17> names{"OK",
                                                          "CANCELLED",
                                                          "UNKNOWN",
                                                          "INVALID_ARGUMENT",
                                                          "DEADLINE_EXCEEDED",
                                                          "NOT_FOUND",
                                                          "ALREADY_EXISTS",
                                                          "PERMISSION_DENIED",
                                                          "RESOURCE_EXHAUSTED",
                                                          "FAILED_PRECONDITION",
                                                          "ABORTED",
                                                          "OUT_OF_RANGE",
                                                          "UNIMPLEMENTED",
                                                          "INTERNAL",
                                                          "UNAVAILABLE",
                                                          "DATA_LOSS",
                                                          "UNAUTHENTICATED"};
  const auto index = static_cast<std::size_t>(value);
  return index < names.size() ? names[index] : "UNKNOWN";
}

status::status(std::error_code failure) {
  if (failure == std::errc::operation_canceled) {
    *this = {code::cancelled, "the call was cancelled"};
  } else if (failure == std::errc::timed_out) {
    *this = {code::deadline_exceeded, "the deadline has passed"};
  } else if (failure) {
    *this = {code::unknown, failure.message()};
  }
}

void status::raise() const {
  throw error(*this);
}

error::error(grpc::status failed)
    : system_error(as_error_code(failed.code), failed.message), status_(std::move(failed)) {}

}  // namespace weft::grpc
