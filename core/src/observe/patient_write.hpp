// Writing to a descriptor whose reader may have gone, or may have stopped reading.
#pragma once

#include <weft/core/time.hpp>

#include <string_view>

namespace weft::detail {

/// How long a reader of standard output or error may take nothing before it is given up on.
inline constexpr duration patience_with_readers = std::chrono::seconds(2);

/// The start of `text` that a pipe takes in one piece. It ends with a line where it can.
std::string_view first_piece(std::string_view text) noexcept;

/// False if `fd` took nothing for `patience`, which may be `duration::max()`. Text that cannot be
/// written at all is dropped, with no SIGPIPE. Safe in a signal handler.
bool write_patiently(int fd, std::string_view text, duration patience) noexcept;

}  // namespace weft::detail
