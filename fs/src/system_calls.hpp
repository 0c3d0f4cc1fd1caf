// What the file operations share.
#pragma once

#include <weft/fs/error.hpp>
#include <weft/fs/status.hpp>
#include <weft/reactor/blocking.hpp>

#include <sys/stat.h>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace weft::fs::detail {

/// A signal to the process can land on a thread of the pool. Not for close, which frees the number
/// even when it is interrupted.
int uninterrupted(const auto& call) {
  int status = call();
  while (status < 0 && last_os_error() == std::errc::interrupted) status = call();
  return status;
}

/// Writes all of `bytes` with blocking calls. Returns 0, or -1 with errno set.
int write_fully(int fd, std::uint64_t offset, std::string_view bytes) noexcept;

/// Makes a directory's names durable, with blocking calls. Returns 0, or -1 with errno set.
int sync_names(const char* directory) noexcept;

/// Makes a directory and its parents durably, with blocking calls. Returns 0, or -1 with errno set.
int make_directories(const std::filesystem::path& directory);

/// Adds a directory's names in order, with blocking calls. Returns 0, or -1 with errno set.
int list_names(const char* directory, std::vector<std::string>& names);

std::filesystem::path folder_of(const std::filesystem::path& entry);

/// A name beside `target` that nothing else has, of the form ".NAME.tmp-...".
std::filesystem::path temporary_beside(const std::filesystem::path& target);

/// Eight random bytes from the kernel.
std::uint64_t random_number() noexcept;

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
