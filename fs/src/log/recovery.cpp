#include "fs/src/log/recovery.hpp"

#include "fs/src/log/reader.hpp"
#include "fs/src/system_calls.hpp"

#include <fcntl.h>
#include <algorithm>

namespace weft::fs::detail {
namespace {

enum class cached_pages : bool { keep, drop };

/// Writes the bytes of `file` between those offsets again, and syncs them.
void write_again(const log_file& file, std::uint64_t from, std::uint64_t to, cached_pages pages) {
  // The kernel drops only pages that are clean and lie wholly in the range, and those can be huge.
  constexpr std::uint64_t piece = std::uint64_t{2} << 20;
  std::string bytes;
  for (std::uint64_t offset = from / piece * piece; offset < to; offset += piece) {
    bytes.resize(std::min(piece, to - offset));
    file.read(offset, bytes);
    if (pages == cached_pages::drop) {
      ::posix_fadvise(file.number(), static_cast<off_t>(offset), piece, POSIX_FADV_DONTNEED);
    }
    file.write(offset, bytes);
  }
  file.sync_data();
}

/// Cuts off what follows the last good frame, and makes sure of the frames after `doubtful`.
void secure_segment(const log_folder& folder, const segment_layout& segment,
                    const segment_mark& doubtful) {
  const segment_mark& end = segment.scan.end;
  // A segment that may have been torn is cut even if it looks whole, since an earlier recovery may
  // have cut it only in the cache.
  const bool must_cut = segment.open_ended || segment.file_size > end.size;
  if (doubtful == end && !must_cut) return;
  const log_name name = log_name::of_segment(segment.number);
  const log_file file =
      segment.open_ended ? folder.open(name, O_RDWR) : folder.open_if_writable(name);
  if (!file) return folder.open(name, O_RDONLY).sync();  // At most zeros follow its last frame.
  if (must_cut) file.truncate(end.size);
  if (doubtful == end) return file.sync();
  // The cache may hold the only copy, so the first pass drops nothing. But a file system may keep a
  // block's state with its cached page, and after a failed sync that state may be wrong too. As a
  // precaution, the second pass writes to fresh pages.
  write_again(file, doubtful.size, end.size, cached_pages::keep);
  write_again(file, doubtful.size, end.size, cached_pages::drop);
  // The cache may have let go of a page since the segment was read.
  verify_frames(folder, file, segment.header.version, doubtful, end);
}

/// Makes the segments of version 1 say that the log has a manifest, which must be durable.
void mark_inherited(const log_folder& folder, const log_layout& layout) {
  // Unless the log was closed, a header may have been changed only in the cache.
  const bool was_closed = layout.manifest && layout.manifest->head.closed;
  for (const segment_layout& segment : layout.segments) {
    if (segment.header.version > 1 || (segment.header.inherited && was_closed)) continue;
    const log_file file = folder.open_if_writable(log_name::of_segment(segment.number));
    if (!file) continue;
    const auto bytes = encode_inherited_header(segment.header.salt);
    file.write(0, {bytes.data(), bytes.size()});
    file.sync_data();
  }
}

}  // namespace

log_manifest begin_format_2(const log_folder& folder, log_layout& layout) {
  const bool is_new = layout.segments.empty();
  const segment_header header{
      .salt = random_number(),
      .log_id = random_number(),
      .number = is_new ? 1 : layout.segments.back().number + 1,
      .oldest = is_new ? 1 : layout.segments.front().number,
      .previous = is_new ? segment_mark() : layout.segments.back().scan.end};
  log_manifest manifest{.head = {header.log_id, header.oldest, header.number, header.start()},
                        .first_inherited = header.oldest};
  for (const segment_layout& each : layout.segments) manifest.inherited.push_back(each.scan.end);
  layout.segments.push_back({.number = header.number, .header = header});
  layout.segments.back().scan.end = header.start();

  const auto bytes = encode_header(header);
  static_cast<void>(
      folder.create(log_name::of_segment(header.number), {bytes.data(), bytes.size()}));
  folder.directory().sync();
  return manifest;
}

log_writer recover_log(const log_folder& folder, log_layout& layout) {
  for (const segment_layout& segment : layout.segments) {
    const bool inherited_now = !layout.manifest;
    secure_segment(folder, segment,
                   inherited_now        ? segment.header.start()
                   : segment.open_ended ? segment.scan.before_last
                                        : segment.scan.end);
  }
  if (!layout.manifest) {
    folder.sync_parent();  // Whoever made the folder may have been killed before doing so.
    layout.manifest = begin_format_2(folder, layout);
    static_cast<void>(folder.create(manifest_name, encode_manifest(*layout.manifest)));
  }
  folder.directory().sync();

  std::deque<log_writer::segment> segments;
  for (const segment_layout& each : layout.segments)
    segments.push_back({each.header, each.scan.end});
  log_writer opened(folder, layout.manifest->head, std::move(segments),
                    std::move(layout.leftovers));
  mark_inherited(folder, layout);
  return opened;
}

}  // namespace weft::fs::detail
