// The bytes of a log's manifest, without any I/O. docs/files.md describes them.
#pragma once

#include "fs/src/log/format.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::fs::detail {

inline constexpr std::size_t manifest_head_size = 68;

/// The part of the manifest that is rewritten in place. It lies within one sector of the disk, so a
/// crash leaves all of the old head or all of the new.
struct manifest_head {
  bool operator==(const manifest_head&) const = default;

  std::uint64_t log_id = 0;
  std::uint64_t first = 1;  ///< The numbers of the oldest segment and of the newest.
  std::uint64_t last = 1;
  segment_mark synced{};  ///< The newest segment holds at least this.
  bool closed = false;    ///< The newest segment holds no more than `synced`.
};

struct log_manifest {
  /// Where that segment ends, if it is one of version 1 that the log took over.
  [[nodiscard]] std::optional<segment_mark> inherited_end(std::uint64_t number) const noexcept;

  bool operator==(const log_manifest&) const = default;

  manifest_head head;
  /// Segments of version 1 do not record the end of the one before them, so their ends are listed
  /// here, from the number `first_inherited` on. This list never changes.
  std::uint64_t first_inherited = 1;
  std::vector<segment_mark> inherited{};
};

std::array<char, manifest_head_size> encode_head(const manifest_head& head) noexcept;
std::string encode_manifest(const log_manifest& manifest);

/// Gives nothing unless `bytes` is a whole manifest of this version.
std::optional<log_manifest> decode_manifest(std::string_view bytes);

/// Whether `bytes` begins as a manifest of a later version.
bool is_later_manifest(std::string_view bytes) noexcept;

}  // namespace weft::fs::detail
