// The bytes of a log segment, without any I/O. docs/files.md describes them.
#pragma once

#include <weft/core/detail/function_ref.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft::fs::detail {

inline constexpr std::uint32_t log_version = 2;
inline constexpr std::size_t segment_header_size = 72;
inline constexpr std::size_t version_1_header_size = 24;
inline constexpr std::size_t frame_header_size = 12;
inline constexpr std::size_t record_header_size = 4;
inline constexpr std::size_t largest_frame_payload = std::size_t{1} << 30;

/// Identifies what a segment holds, up to the end of some frame.
struct segment_mark {
  static constexpr std::size_t stored_size = 24;

  static segment_mark load(const char* at) noexcept;
  void store(char* at) const noexcept;

  /// The mark that follows this one when a frame with that header is added.
  [[nodiscard]] segment_mark after(const char* frame_header) const noexcept;

  bool operator==(const segment_mark&) const = default;

  std::uint64_t salt = 0;
  std::uint64_t size = 0;
  std::uint64_t fingerprint = 0;  ///< Depends on the length and the sum of every frame so far.
};

struct segment_header {
  /// The mark of this segment while it has no frame.
  [[nodiscard]] segment_mark start() const noexcept {
    return {salt, version == 1 ? version_1_header_size : segment_header_size, 0};
  }

  std::uint32_t version = log_version;
  std::uint64_t salt = 0;
  bool inherited = false;  ///< It is of version 1, and says that its log has a manifest.
  // Version 1 has none of the following.
  std::uint64_t log_id = 0;
  std::uint64_t number = 0;
  std::uint64_t oldest = 0;  ///< The number of the log's oldest segment when this one was made.
  segment_mark previous{};   ///< Where the segment before this one ends.
};

std::array<char, segment_header_size> encode_header(const segment_header& header) noexcept;

/// The header that replaces that of a segment of version 1 once its log has a manifest.
std::array<char, version_1_header_size> encode_inherited_header(std::uint64_t salt) noexcept;

/// `bytes` is the start of a file. Gives nothing unless that is a good header of version 1 or 2.
std::optional<segment_header> decode_header(std::string_view bytes) noexcept;

/// Whether `bytes` begins as a segment of a version that this code reads, even if it is damaged.
bool has_known_version(std::string_view bytes) noexcept;

/// `frame` starts as `frame_header_size` bytes of anything, and `finish_frame` fills those in.
void add_record(std::string& frame, std::string_view record);

/// Makes `frame` the one that follows `end`, and returns the mark after it.
segment_mark finish_frame(std::string& frame, const segment_mark& end) noexcept;

struct segment_scan {
  enum class verdict : std::uint8_t { whole, torn, damaged };

  verdict found = verdict::whole;
  segment_mark end;            ///< After the last good frame.
  segment_mark before_last;    ///< Before the last good frame, or `end` if there was none.
  std::uint64_t leftover = 0;  ///< How many bytes follow `end`, without zeros written ahead.
};

/// Gives exactly that many bytes from that offset, valid until the next call.
using byte_source = weft::detail::function_ref<std::string_view(std::uint64_t, std::size_t)>;

/// The first `size` bytes of a segment.
struct segment_bytes {
  std::uint32_t version;
  std::uint64_t size;
  byte_source read;
};

/// Visits the payload of every good frame after `from`, up to the first frame that is not good.
segment_scan scan_frames(const segment_bytes& segment, const segment_mark& from,
                         weft::detail::function_ref<void(std::string_view)> visit);

/// The offset of the first good frame that begins at `from` or later.
std::optional<std::uint64_t> find_frame(const segment_bytes& segment, std::uint64_t salt,
                                        std::uint64_t from);

/// Visits the records of a payload. Stops and returns false at one that is not whole.
bool visit_records(std::string_view payload,
                   weft::detail::function_ref<void(std::string_view)> visit);

}  // namespace weft::fs::detail
