// The folder that a back-up or a salvage writes to.
//
// A marker is made durable in it before anything else, and is removed after all else is durable. A
// folder with the marker does not open, so a copy that was interrupted never passes for a log. A
// folder that has to be made gets its name only with the marker in it. If the sync after the
// marker's removal fails, the marker is put back, and the copy is removed like any that failed.
#pragma once

#include "fs/src/log/folder.hpp"
#include "fs/src/log/layout.hpp"
#include "fs/src/log/manifest.hpp"

#include <cstdint>
#include <filesystem>
#include <stop_token>

namespace weft::fs::detail {

/// Its members block, and throw.
class log_destination {
 public:
  /// `path` must be missing or an empty folder, and must not be inside `source`.
  log_destination(const std::filesystem::path& path, const log_folder& source);
  log_destination(const log_destination&) = delete;
  log_destination& operator=(const log_destination&) = delete;

  /// Removes a copy that was not finished.
  ~log_destination();

  [[nodiscard]] const log_folder& folder() const noexcept { return folder_; }

  /// Makes the folder a closed log. Its segments must be synced.
  void finish(log_manifest manifest);

 private:
  enum class stage : std::uint8_t { marked, unmarked, finished };

  void make_marked_folder(const std::filesystem::path& path, const log_folder& source);

  log_folder folder_;
  std::filesystem::path hidden_;  // the name under which the folder was made, if it was
  stage stage_ = stage::marked;
};

/// Throws unless the folder has a manifest or a segment.
void require_log(const log_folder& folder, const log_listing& listing);

/// Throws if the fiber that waits for the copy has been cancelled or has missed its deadline.
void stop_if_asked(const std::stop_token& stop);

}  // namespace weft::fs::detail
