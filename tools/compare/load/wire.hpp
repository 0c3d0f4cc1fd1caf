// Just enough of HTTP and of the Redis protocol for a load generator.
#pragma once

#include "common/http2_filter.hpp"
#include "compare/load/load.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace weft::compare {

/// Reads "[WEIGHT] [METHOD] /PATH [-H "NAME: VALUE"]... [BODY]", or "[WEIGHT] COMMAND
/// [ARGUMENT]...", where an argument may be in double quotes. Throws `std::invalid_argument` with
/// what was expected.
request_class parse_request(protocol spoken, std::string_view text);

/// Reads "Name: value".
std::string parse_header(std::string_view text);

/// Whether one of the `headers` has the name that `like` has before its colon.
bool has_header(const std::vector<std::string>& headers, std::string_view like);

/// Returns the bytes that make `request` in the load's protocol.
std::string encode(const load& offered, const planned_request& request);

/// The Host header becomes the authority, and the headers that HTTP/2 forbids are left out.
tools::http2_request encode_stream(const load& offered, const planned_request& request,
                                   std::size_t tag);

std::string encode_command(const std::vector<std::string>& words);

struct reply {
  /// It is empty if the reply has not all arrived.
  std::string_view text;
  /// Whether it is one of the errors that the load expects.
  bool is_error = false;
};

/// Returns the reply that `received` begins with. Throws `std::runtime_error` for one that is
/// malformed, or is an error that the load does not expect.
reply read_reply(const load& offered, const request_class& asked, std::string_view received);

/// Whether `answer` is an error that the load expects. Throws `std::runtime_error` for any other
/// error.
bool is_expected_error(const load& offered, const request_class& asked,
                       const tools::http2_reply& answer);

}  // namespace weft::compare
