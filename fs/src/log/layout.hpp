// Finds out which files a log has and where each must end, and refuses a folder whose files do not
// belong together. Nothing here changes the folder. Failures are thrown, as `error` or
// `disk_failure`.
#pragma once

#include "fs/src/log/folder.hpp"
#include "fs/src/log/manifest.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weft::fs::detail {

/// What is in a folder, before any of it is judged.
struct log_listing {
  struct segment {
    std::uint64_t size = 0;
    std::string start;  ///< Its first bytes, which should be its header.
  };

  /// Blocks. With `tolerant`, a file that the disk cannot read counts as empty.
  explicit log_listing(const log_folder& folder, bool tolerant = false);

  std::map<std::uint64_t, segment> segments;
  std::vector<log_name> temporaries;
  /// It is read last, so that in a running log it knows of every segment that had frames above.
  std::optional<std::string> manifest;
};

struct segment_layout {
  std::uint64_t number = 0;
  segment_header header{};
  /// What `witness` says that this segment holds. Nothing says so in a log of format 1.
  std::optional<segment_mark> expected{};
  log_name witness{};
  /// It is the newest segment of a log that was not closed, so it may go on, and end in a torn
  /// frame.
  bool open_ended = false;
  log_file held{};  ///< Open only if `survey_log` was asked to hold it.

  // `read_segment` fills these in.
  std::uint64_t file_size = 0;
  segment_scan scan{};
};

struct log_layout {
  /// A log of format 1 has none, and nor has a new folder.
  std::optional<log_manifest> manifest;
  std::vector<segment_layout> segments;  ///< Oldest first.
  /// The numbers of segments that are there but hold nothing of the log.
  std::vector<std::uint64_t> leftovers;
};

/// Blocks. With `hold`, the segments stay open, and so stay readable if their owner drops them.
log_layout survey_log(const log_folder& folder, const log_listing& listing, bool hold);

/// Blocks. Gives nothing if there is no manifest.
std::optional<std::string> read_manifest(const log_folder& folder);

/// Throws `errc::damaged` for that file.
[[noreturn]] void refuse_file(const log_folder& folder, const log_name& name, std::string reason,
                              std::string operation = "use");

}  // namespace weft::fs::detail
