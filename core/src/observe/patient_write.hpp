// Writing to a descriptor whose reader may have gone, or may have stopped reading.
#pragma once

#include <weft/core/time.hpp>

#include <string_view>

namespace weft::detail {

/// How long a write to standard output or error waits for a reader that accepts nothing.
inline constexpr duration patience_with_readers = std::chrono::seconds(2);

/// The prefix of `text` that a pipe writes atomically. It ends at a line end where possible.
std::string_view first_piece(std::string_view text) noexcept;

/// False if `fd` took nothing for `patience`, which may be `duration::max()`. Text that cannot be
/// written at all is dropped, with no SIGPIPE. Safe in a signal handler.
bool write_patiently(int fd, std::string_view text, duration patience) noexcept;

}  // namespace weft::detail
