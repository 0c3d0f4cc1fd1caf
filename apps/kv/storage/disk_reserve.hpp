// Disk space that is set aside in a file, so that keys can be deleted when the disk is full.
#pragma once

#include <weft/fs/file.hpp>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <utility>

namespace weft::kv {

/// Whether the failure means that the disk or the user's quota is full.
bool is_out_of_space(const fs::error& failure) noexcept;

/// The file holds no data, and is never synced. For one fiber at a time.
class disk_reserve {
 public:
  explicit disk_reserve(std::filesystem::path path) noexcept : path_(std::move(path)) {}

  /// Makes it that large, or as large as there is room for. It fails only for want of space: where
  /// space cannot be set aside at all, there is no reserve.
  fs::result<void> resize(std::uint64_t wanted);

  /// Gives up enough for a write of that size. False if none is left.
  bool release(std::uint64_t bytes);

  /// Sizes are multiples of this.
  static constexpr std::uint64_t unit = std::uint64_t{64} << 10;

 private:
  fs::result<void> open();
  fs::result<void> grow(std::uint64_t wanted);

  std::filesystem::path path_;
  std::optional<fs::file> file_;
  std::uint64_t held_ = 0;
  bool supported_ = true;
};

}  // namespace weft::kv
