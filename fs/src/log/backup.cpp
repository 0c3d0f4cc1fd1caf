// Copies a log that another process may be appending to and compacting, without its help.
//
// The manifest is read, and every segment that it lists is opened. An open file stays readable when
// its owner drops it. If the owner was faster, this starts again. The segments are then read, the
// newest as far as its frames are whole. That is a state which the log had after the call began:
// nothing is appended to a segment before the manifest lists it, and a frame never changes.
//
// A log of format 1 has no manifest, so there the folder's list of names serves as one.
#include <weft/fs/append_log.hpp>

#include <weft/core/detail/require.hpp>
#include "fs/src/log/destination.hpp"
#include "fs/src/log/reader.hpp"
#include "fs/src/log/recovery.hpp"

#include <fcntl.h>
#include <algorithm>

namespace weft::fs {
namespace detail {
namespace {

/// Opens the segments of one state of the log.
log_layout hold_segments(const log_folder& source, const std::stop_token& stop) {
  for (;;) {
    stop_if_asked(stop);
    const std::vector<std::string> names = source.names();
    const log_listing listing(source);
    const auto has_changed = [&] {
      return read_manifest(source) != listing.manifest ||
             (!listing.manifest && source.names() != names);
    };
    try {
      require_log(source, listing);
      log_layout layout = survey_log(source, listing, true);
      if (layout.manifest || !has_changed()) return layout;
    } catch (const error&) {
      if (!has_changed()) throw;
    }
  }
}

/// Finds where each segment ends, and refuses damage as opening the log would.
void check_segments(const log_folder& source, log_layout& layout, const std::stop_token& stop) {
  const auto visit = [&](std::string_view /*record*/) { stop_if_asked(stop); };
  for (segment_layout& segment : layout.segments) {
    try {
      read_segment(source, segment, visit, other_writer::maybe);
    } catch (const error&) {
      // A log that was closed at first may have been opened, and appended to, since then.
      const bool reopened = layout.manifest && layout.manifest->head.closed &&
                            segment.number == layout.manifest->head.last &&
                            read_manifest(source) != encode_manifest(*layout.manifest);
      if (!reopened) throw;
      segment.open_ended = true;
      read_segment(source, segment, visit, other_writer::maybe);
    }
  }
}

void copy_segment(const segment_layout& segment, const log_folder& from, const log_folder& to,
                  const std::stop_token& stop) {
  constexpr std::uint64_t piece = std::uint64_t{1} << 20;
  const segment_mark& end = segment.scan.end;
  const log_file copy = to.open(segment.held.name(), O_RDWR | O_CREAT | O_EXCL);
  read_window window(segment.held, end.size);
  for (std::uint64_t offset = 0; offset < end.size; offset += piece) {
    stop_if_asked(stop);
    const auto read = [&] { return window(offset, std::min(piece, end.size - offset)); };
    copy.write(offset, blaming(from.path(), read));
  }
  copy.sync();
  verify_frames(to, copy, segment.header.version, segment.header.start(), end);
}

backup_report copy_log(const std::filesystem::path& folder, const std::filesystem::path& path,
                       const std::stop_token& stop) {
  const log_folder source(folder);
  log_layout layout = hold_segments(source, stop);
  log_destination destination(path, source);
  check_segments(source, layout, stop);
  return blaming(path, [&] {
    for (segment_layout& segment : layout.segments) {
      copy_segment(segment, source, destination.folder(), stop);
      segment.held = {};  // If it has been dropped, this frees its space.
    }
    log_manifest manifest =
        layout.manifest ? *layout.manifest : begin_format_2(destination.folder(), layout);
    manifest.head.synced = layout.segments.back().scan.end;
    destination.finish(std::move(manifest));

    backup_report report{.segments = layout.segments.size()};
    for (const segment_layout& segment : layout.segments) report.bytes += segment.scan.end.size;
    return report;
  });
}

}  // namespace
}  // namespace detail

result<backup_report> append_log::back_up(const std::filesystem::path& folder,
                                          const std::filesystem::path& destination) {
  weft::detail::require_fiber("append_log::back_up()");
  return detail::reporting_failures(folder, [&] {
    backup_report report;
    detail::as_long_job(
        [&](const std::stop_token& stop) { report = detail::copy_log(folder, destination, stop); });
    return report;
  });
}

}  // namespace weft::fs
