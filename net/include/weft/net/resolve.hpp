// Host names.
#pragma once

#include <weft/core/result.hpp>
#include <weft/net/address.hpp>

#include <string_view>
#include <vector>

namespace weft::net {

/// The addresses of "host:port", best first and at least one. Text that `address::parse` reads
/// needs no fiber. A name is looked up by the system's resolver, on a thread of its own; if the
/// fiber is cancelled or times out, the call returns at once, and the lookup finishes in the
/// background.
result<std::vector<address>> resolve(std::string_view text);

}  // namespace weft::net
