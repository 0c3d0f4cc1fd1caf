// Reads a segment's frames, and checks them against what the rest of the log says of it.
#pragma once

#include "fs/src/log/layout.hpp"

namespace weft::fs::detail {

/// Whether another process may be appending to the segment during the read.
enum class other_writer : bool { none, maybe };

/// Visits the records, fills in `file_size` and `scan`, and throws unless the segment is whole or
/// may be torn. In a fiber it suspends for each read, and `visit` runs in that fiber.
void read_segment(const log_folder& folder, segment_layout& segment,
                  weft::detail::function_ref<void(std::string_view)> visit,
                  other_writer other = other_writer::none);

/// Blocks. Throws unless the frames of `file` lead from the mark `from` to the mark `to`.
void verify_frames(const log_folder& folder, const log_file& file, std::uint32_t version,
                   const segment_mark& from, const segment_mark& to);

}  // namespace weft::fs::detail
