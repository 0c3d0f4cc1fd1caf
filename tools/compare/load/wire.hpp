// Just enough of HTTP and of the Redis protocol for a load generator.
#pragma once

#include "compare/load/load.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace weft::compare {

/// Reads "[WEIGHT] [METHOD] /PATH [BODY]", or "[WEIGHT] COMMAND [ARGUMENT]...", where an argument
/// may be in double quotes. Throws `std::invalid_argument` with what was expected.
request_class parse_request(protocol spoken, std::string_view text);

/// Reads "Name: value".
std::string parse_header(std::string_view text);

/// Returns the bytes that make `request` in the load's protocol.
std::string encode(const load& offered, const planned_request& request);

/// The length of the reply that `received` begins with, or 0 if it is not all there. Throws
/// `std::runtime_error` for a reply that is an error or is malformed.
std::size_t reply_length(protocol spoken, const request_class& asked, std::string_view received);

}  // namespace weft::compare
