// Tells a fiber's own interruption from a failure of the connection.
#pragma once

#include <weft/core/cancellation.hpp>

namespace weft::net::detail {

/// Whether `error` is the calling fiber's cancellation or deadline. TCP has an ETIMEDOUT of its
/// own.
inline bool is_interruption(std::error_code error) noexcept {
  return (error == std::errc::operation_canceled || error == std::errc::timed_out) &&
         !check_cancelled();
}

}  // namespace weft::net::detail
