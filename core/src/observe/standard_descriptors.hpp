// Keeps the numbers 0, 1 and 2 from being given to files and sockets.
#pragma once

namespace weft::detail {

/// Opens /dev/null in place of each that is closed. Otherwise the next file would get the number,
/// and with it the log's lines. It is called before `main`, and again when a runtime starts.
void occupy_standard_descriptors() noexcept;

}  // namespace weft::detail
