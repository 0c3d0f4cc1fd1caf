// How a TLS connection can fail.
#pragma once

#include <system_error>

namespace weft::tls {

/// Compare an error code with these. Its `message()` gives the precise reason.
enum class errc {
  truncated = 1,    ///< The connection ended without TLS's closing alert, so data may be missing.
  bad_certificate,  ///< This side has refused the peer's certificate.
  protocol,         ///< The peer has refused this side, or has sent something that is not valid.
};

std::error_condition make_error_condition(errc kind) noexcept;

}  // namespace weft::tls

template <>
struct std::is_error_condition_enum<weft::tls::errc> : std::true_type {};
