#include "fs/src/log/reader.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <algorithm>

namespace weft::fs::detail {
namespace {

using scan_verdict = segment_scan::verdict;

void skip_frame(std::string_view /*payload*/) {}

/// Scans no further than `limit`, from what the file holds now.
segment_scan scan_file(const log_file& file, std::uint32_t version, const segment_mark& from,
                       std::uint64_t limit,
                       weft::detail::function_ref<void(std::string_view)> visit) {
  read_window window(file, limit);
  return scan_frames({version, limit, window}, from, visit);
}

[[noreturn]] void refuse_frame(const log_folder& folder, const log_name& name,
                               const segment_mark& end, std::string reason) {
  refuse_file(folder, name, std::move(reason), fmt::format("read past offset {} of", end.size));
}

/// Reads the part of the segment that its witness vouches for.
segment_scan read_expected(const log_folder& folder, const log_file& file,
                           const segment_layout& segment, const segment_mark& expected,
                           weft::detail::function_ref<void(std::string_view)> visit) {
  const char* const witness = segment.witness.c_str();
  if (segment.header.salt != expected.salt) {
    refuse_file(folder, file.name(), fmt::format("it is not the file that {} knows", witness));
  }
  if (segment.file_size < expected.size) {
    refuse_file(folder, file.name(),
                fmt::format("it is cut short or an older copy: it has {} bytes, and {} says {}",
                            segment.file_size, witness, expected.size));
  }
  const segment_scan scan =
      scan_file(file, segment.header.version, segment.header.start(), expected.size, visit);
  if (scan.end.size != expected.size) {
    refuse_frame(folder, file.name(), scan.end,
                 fmt::format("{} says that it was written up to {}", witness, expected.size));
  }
  if (scan.end != expected) {
    refuse_file(folder, file.name(), fmt::format("it holds other appends than {} says", witness));
  }
  return scan;
}

}  // namespace

void read_segment(const log_folder& folder, segment_layout& segment,
                  weft::detail::function_ref<void(std::string_view)> visit, other_writer other) {
  log_file opened;
  const log_file& file = segment.held ? segment.held : opened;
  off_core([&] {
    if (!segment.held) opened = folder.open(log_name::of_segment(segment.number), O_RDONLY);
    segment.file_size = file.size();
  });
  const auto visit_frame = [&](std::string_view payload) { visit_records(payload, visit); };
  const auto scan_after = [&](const segment_mark& from, const auto& each_frame) {
    return scan_file(file, segment.header.version, from, segment.file_size, each_frame);
  };

  segment_mark known = segment.header.start();
  if (segment.expected) {
    segment.scan = read_expected(folder, file, segment, *segment.expected, visit_frame);
    known = segment.scan.end;
    if (!segment.open_ended) {
      // Only zeros may follow. They were written ahead, and a crash came before they were cut off.
      const segment_scan rest = scan_after(known, &skip_frame);
      if (rest.end == known && rest.found == scan_verdict::whole) return;
      refuse_file(folder, file.name(),
                  fmt::format("it goes on past offset {}, where {} says that it ends", known.size,
                              segment.witness.c_str()));
    }
  }

  segment.scan = scan_after(known, visit_frame);
  segment_scan& scan = segment.scan;
  if (scan.found == scan_verdict::damaged && other == other_writer::maybe) {
    // A frame that was being written looks damaged if the next one was seen too. But then it was
    // finished by that time, and so reads well now.
    const segment_scan again = scan_after(scan.end, &skip_frame);
    if (again.end != scan.end || again.found != scan_verdict::damaged)
      scan.found = scan_verdict::torn;
  }
  if (scan.found == scan_verdict::damaged ||
      (scan.found == scan_verdict::torn && !segment.open_ended)) {
    refuse_frame(folder, file.name(), scan.end, "later appends follow the bad one");
  }
}

void verify_frames(const log_folder& folder, const log_file& file, std::uint32_t version,
                   const segment_mark& from, const segment_mark& to) {
  const segment_mark end = scan_file(file, version, from, to.size, skip_frame).end;
  if (end != to) refuse_frame(folder, file.name(), end, "it differs from what was read before");
}

}  // namespace weft::fs::detail
