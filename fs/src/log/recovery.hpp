// Makes a folder that has been read and accepted fit for appending.
//
// When a sync fails, the kernel keeps the pages in its cache and marks them clean. A later process
// reads bytes that are not on the disk, and its own sync succeeds without writing them. So recovery
// writes again, and syncs, whatever is not known to have been synced:
//
//   - The last frame of a log that was not closed. Each earlier frame was synced before the next
//     was begun, and a segment's header before the segment got its name.
//   - The size of that log's newest segment, from which a torn frame may have been cut.
//   - The head of the manifest, before any file is removed on its word.
//   - Every segment of a log of format 1, since the versions that wrote those went on appending
//     after such a restart. An older segment that may not be written is only synced.
//
// A log of format 1 then gets an empty segment of version 2, which earlier versions refuse, and
// after that a manifest. A new log begins in the same way. Until the manifest has its name, the
// next recovery starts again from the beginning. Once it is durable, and before the first append,
// the headers of the old segments are changed, so that without the newer files they do not pass for
// a whole log of format 1.
#pragma once

#include "fs/src/log/layout.hpp"
#include "fs/src/log/writer.hpp"

namespace weft::fs::detail {

/// Blocks, and throws. Every segment of `layout` must have been read.
log_writer recover_log(const log_folder& folder, log_layout& layout);

/// Blocks, and throws. Durably makes the first segment of version 2, after those of `layout` if it
/// has any, and adds it to `layout`. Returns the manifest for them all, which is not written yet.
log_manifest begin_format_2(const log_folder& folder, log_layout& layout);

}  // namespace weft::fs::detail
