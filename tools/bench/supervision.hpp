// Waiting for a child, and putting its failure into words.
#pragma once

#include "common/child_process.hpp"

#include <string_view>

namespace weft::bench {

/// Waits for it to end. Throws if it fails, or takes two minutes more than twice `expected`; the
/// exception is `unavailable` if that is what its exit status says.
void await_success(const tools::child_process& child, std::string_view name, duration expected);

/// For a server, which should not end by itself.
void throw_if_ended(const tools::child_process& child, std::string_view name);

}  // namespace weft::bench
