// Parses the head of a request or of a response, once all of it has arrived.
#pragma once

#include <weft/net/http/field.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft::http::detail {

struct parsed_head {
  int status = 0;  ///< Only a response has one.
  bool is_http11 = true;
  bool keeps_alive = false;
  bool is_chunked = false;
  std::optional<std::uint64_t> length{};
};

/// These throw `refusal` for a head that is malformed, or that leaves its body's length in doubt.
parsed_head parse_request_head(std::string_view text, std::string& method, std::string& target,
                               field_list& headers);
parsed_head parse_response_head(std::string_view text, field_list& headers);

/// Whether every CR and every LF in `text` is part of a CRLF.
bool has_only_crlf(std::string_view text) noexcept;

std::string_view reason_phrase(int status) noexcept;

}  // namespace weft::http::detail
