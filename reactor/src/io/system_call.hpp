// A request as a plain system call, for drivers that only report readiness.
#pragma once

#include <weft/core/result.hpp>
#include <weft/reactor/detail/io_request.hpp>

namespace weft::detail {

/// A system call's result in the form of `io_request::outcome`.
inline int outcome_of(long status) noexcept {
  return status >= 0 ? static_cast<int>(status) : -last_os_error().value();
}

/// Which of the request's `events` its descriptor has now, or -EAGAIN if none.
int readiness_of(const io_request& request) noexcept;

/// Runs `request` as a system call. Socket operations do not block, but file operations do.
int system_call(const io_request& request) noexcept;

}  // namespace weft::detail
