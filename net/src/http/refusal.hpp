// Why a message could not be read.
#pragma once

#include <weft/net/http/errors.hpp>

#include <string>
#include <system_error>

namespace weft::http::detail {

/// The parsers throw it. Its connection cannot be used for another message.
struct refusal {
  /// This status means that the connection has failed, and nobody is left to answer.
  static constexpr int unanswerable = 0;

  /// A server answers with these two.
  int status = unanswerable;
  std::string cause{};
  /// A caller that reads the message is given this.
  std::error_code error = errc::malformed;
};

}  // namespace weft::http::detail
