// The bytes of a log segment, version 1, without any I/O. docs/files.md describes them.
#pragma once

#include <weft/core/detail/function_ref.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::fs::detail {

inline constexpr std::size_t segment_header_size = 24;
inline constexpr std::size_t frame_header_size = 12;
inline constexpr std::size_t record_header_size = 4;
inline constexpr std::size_t largest_frame_payload = std::size_t{1} << 30;

std::string segment_header(std::uint64_t salt);

/// `frame` starts as `frame_header_size` bytes of anything, and `finish_frame` fills those in.
void add_record(std::string& frame, std::string_view record);
void finish_frame(std::string& frame, std::uint64_t salt, std::uint64_t offset);

struct segment_scan {
  enum class verdict : std::uint8_t { whole, torn, damaged, unknown_format };

  verdict found = verdict::whole;
  std::uint64_t end = 0;  ///< Of what is good.
  std::uint64_t salt = 0;
};

/// Gives exactly that many bytes from that offset, valid until the next call.
using byte_source = weft::detail::function_ref<std::string_view(std::uint64_t, std::size_t)>;

/// Visits the records of every good frame, up to the first that is not.
segment_scan scan_segment(std::uint64_t size, byte_source read,
                          weft::detail::function_ref<void(std::string_view)> visit);

}  // namespace weft::fs::detail
