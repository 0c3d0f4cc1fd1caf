#include "fs/src/log/destination.hpp"

#include "fs/src/system_calls.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <algorithm>
#include <cstdio>

namespace weft::fs::detail {
namespace {

[[noreturn]] void refuse_destination(std::error_code code, const std::filesystem::path& path,
                                     const char* reason = "") {
  throw error(code, "copy a log to", path, reason);
}

void write_marker(const log_folder& folder) {
  folder.open(log_name::of_segment(unfinished_marker), O_WRONLY | O_CREAT).sync();
  folder.directory().sync();
}

/// Leaves no marker if it fails.
void mark_unfinished(const log_folder& folder) {
  folder.directory().lock(LOCK_EX);
  if (!folder.names().empty()) {
    refuse_destination(std::make_error_code(std::errc::directory_not_empty), folder.path());
  }
  try {
    write_marker(folder);
  } catch (const disk_failure&) {
    folder.try_remove(log_name::of_segment(unfinished_marker));
    throw;
  }
}

}  // namespace

log_destination::log_destination(const std::filesystem::path& path, const log_folder& source) {
  const auto invalid = std::make_error_code(std::errc::invalid_argument);
  if (path.empty() || path.native().find('\0') != std::string::npos)
    refuse_destination(invalid, path);
  std::error_code failure;
  const auto inner = std::filesystem::canonical(source.path(), failure);
  if (failure) throw error(failure, "resolve", source.path());
  auto target = std::filesystem::absolute(path, failure);
  if (!failure) target = std::filesystem::weakly_canonical(target, failure);
  if (failure) refuse_destination(failure, path);
  if (!target.has_filename()) target = target.parent_path();
  if (std::mismatch(inner.begin(), inner.end(), target.begin(), target.end()).first ==
      inner.end()) {
    refuse_destination(invalid, path, "it is within the log's own folder");
  }

  blaming(path, [&] {
    if (::access(target.c_str(), F_OK) == 0) {
      folder_ = log_folder(target);
      mark_unfinished(folder_);
    } else {
      make_marked_folder(target, source);
    }
  });
}

void log_destination::make_marked_folder(const std::filesystem::path& path,
                                         const log_folder& source) {
  hidden_ = temporary_beside(path);
  // The copy is open to nobody whom the source's folder keeps out.
  struct stat original{};
  if (::fstat(source.directory().number(), &original) != 0) {
    throw error(last_os_error(), "stat", source.path());
  }
  if (make_directories(folder_of(path)) != 0 ||
      ::mkdir(hidden_.c_str(), (original.st_mode & ACCESSPERMS) | S_IRWXU) != 0) {
    refuse_destination(last_os_error(), path);
  }
  try {
    folder_ = log_folder(hidden_);
    mark_unfinished(folder_);
    if (!folder_.rename_to(path)) refuse_destination(last_os_error(), path);
  } catch (...) {
    if (folder_.directory()) folder_.try_remove(log_name::of_segment(unfinished_marker));
    ::rmdir(hidden_.c_str());
    throw;
  }
}

log_destination::~log_destination() {
  if (stage_ == stage::finished) return;
  try {
    if (stage_ == stage::unmarked) write_marker(folder_);  // No part may pass for the whole.
    for (const std::string& name : folder_.names()) {
      const bool is_own = segment_number(name).value_or(unfinished_marker) != unfinished_marker ||
                          name == manifest_name.c_str();
      if (is_own) folder_.remove(log_name(name));
    }
    const bool hidden =
        !hidden_.empty() && std::rename(folder_.path().c_str(), hidden_.c_str()) == 0;
    if (!hidden) folder_.directory().sync();  // The marker must outlast the other files.
    folder_.remove(log_name::of_segment(unfinished_marker));
    if (hidden) ::rmdir(hidden_.c_str());
  } catch (...) {  // The marker stays, and says what the folder is.
  }
}

void log_destination::finish(log_manifest manifest) {
  manifest.head.closed = true;
  static_cast<void>(folder_.create(manifest_name, encode_manifest(manifest)));
  folder_.directory().sync();
  folder_.sync_parent();
  folder_.remove(log_name::of_segment(unfinished_marker));
  stage_ = stage::unmarked;
  folder_.directory().sync();
  stage_ = stage::finished;
}

void require_log(const log_folder& folder, const log_listing& listing) {
  if (listing.manifest || !listing.segments.empty()) return;
  throw error(std::make_error_code(std::errc::no_such_file_or_directory), "read", folder.path(),
              "it holds no log");
}

void stop_if_asked(const std::stop_token& stop) {
  if (!stop.stop_requested()) return;
  throw disk_failure{std::make_error_code(std::errc::operation_canceled), "finish copying"};
}

}  // namespace weft::fs::detail
