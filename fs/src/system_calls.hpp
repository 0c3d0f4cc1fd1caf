// What the file operations share.
#pragma once

#include <weft/fs/error.hpp>
#include <weft/fs/status.hpp>
#include <weft/reactor/blocking.hpp>

#include <sys/stat.h>
#include <string>

namespace weft::fs::detail {

/// Runs `call`, which returns 0 or sets errno, on one of the threads for files.
result<void> on_pool(const char* operation, const std::string& path, const auto& call) {
  // The kernel would stop at the zero byte, and act on another path than the one that was given.
  if (path.find('\0') != std::string::npos) {
    return error(std::make_error_code(std::errc::invalid_argument), operation, path);
  }
  auto work = [&] {
    return call() == 0 ? weft::result<void>() : weft::result<void>(last_os_error());
  };
  const auto done = weft::detail::blocking(work, nullptr, weft::detail::pool_kind::files);
  if (!done) return error(done.error(), operation, path);
  return {};
}

inline status to_status(const struct stat& native) noexcept {
  const auto modified = std::chrono::seconds(native.st_mtim.tv_sec) +
                        std::chrono::nanoseconds(native.st_mtim.tv_nsec);
  return {.kind = S_ISREG(native.st_mode)   ? kind::regular
                  : S_ISDIR(native.st_mode) ? kind::directory
                                            : kind::other,
          .size = static_cast<std::uint64_t>(native.st_size),
          .permissions = native.st_mode & ALLPERMS,
          .modified = std::chrono::system_clock::time_point(modified)};
}

}  // namespace weft::fs::detail
