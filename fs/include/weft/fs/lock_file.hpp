// Keeping other processes out of a folder.
#pragma once

#include <weft/fs/file.hpp>

#include <filesystem>

namespace weft::fs {

/// An exclusive flock(2), held until this is destroyed or the process ends. The file stays.
class lock_file {
 public:
  /// Makes the file if it is missing. Does not wait: fails with `device_or_resource_busy` if
  /// another holder, in any process, has it.
  static result<lock_file> acquire(const std::filesystem::path& path);

 private:
  explicit lock_file(file locked) noexcept : file_(std::move(locked)) {}

  file file_;
};

}  // namespace weft::fs
