// Checks that a call is made where it may be. Each stops the program with a message that names
// `operation`, so a public function makes its check before it calls another that has one.
#pragma once

namespace weft::detail {

/// False in shard context and on a plain thread.
[[nodiscard]] bool in_fiber() noexcept;

void require_fiber(const char* operation) noexcept;

/// Accepts a fiber or shard context, but not a plain thread. Returns the runtime's core count.
unsigned require_core(const char* operation) noexcept;

}  // namespace weft::detail
