// Each frame is synced before the next is written. So only the last frame can be torn, though any
// part of it may be missing, and any sign of a later frame proves that a bad one is damaged.
#include "fs/src/log/format.hpp"

#include <weft/fs/detail/crc32c.hpp>
#include "fs/src/little_endian.hpp"

#include <algorithm>
#include <bit>

namespace weft::fs::detail {
namespace {

constexpr std::string_view segment_magic = "weftlog\n";

/// What an inherited segment has in place of its version, which is 1.
constexpr std::uint32_t inherited_version = 0x10001;

/// It covers the segment's salt and the frame's offset, so that no record's content, and no stale
/// block of another segment, can pass for a frame.
std::uint32_t header_sum(const char* header, std::uint64_t salt, std::uint64_t offset) noexcept {
  std::array<char, 24> covered{};
  store_little(covered.data(), salt);
  store_little(&covered[8], offset);
  std::copy_n(header, 8, &covered[16]);
  return crc32c({covered.data(), covered.size()});
}

/// The payload's length, if there is a good frame header at `offset`.
std::optional<std::size_t> payload_length(const segment_bytes& segment, std::uint64_t salt,
                                          std::uint64_t offset) {
  if (offset + frame_header_size > segment.size) return std::nullopt;
  const char* const header = segment.read(offset, frame_header_size).begin();
  const std::size_t length = load_little<std::uint32_t>(header);
  // Only version 1 has empty frames, so zeros that were written ahead never pass for one.
  if (length > largest_frame_payload || (length == 0 && segment.version > 1) ||
      load_little<std::uint32_t>(header + 8) != header_sum(header, salt, offset)) {
    return std::nullopt;
  }
  return length;
}

/// The frame at `offset` with its header, or nothing unless both of its sums are right.
std::string_view frame_at(const segment_bytes& segment, std::uint64_t salt, std::uint64_t offset) {
  const auto length = payload_length(segment, salt, offset);
  if (!length || offset + frame_header_size + *length > segment.size) return {};
  const std::string_view frame = segment.read(offset, frame_header_size + *length);
  const bool good =
      crc32c(frame.substr(frame_header_size)) == load_little<std::uint32_t>(&frame[4]);
  return good ? frame : std::string_view();
}

/// Where the segment ends without the zeros that were written ahead, but no earlier than `least`.
std::uint64_t used_size(const segment_bytes& segment, std::uint64_t least) {
  if (segment.version == 1) return segment.size;
  for (std::uint64_t end = segment.size; end > least;) {
    const std::size_t count = std::min<std::uint64_t>(end - least, std::size_t{256} << 10);
    end -= count;
    const std::size_t last = segment.read(end, count).find_last_not_of('\0');
    if (last != std::string_view::npos) return end + last + 1;
  }
  return least;
}

/// Whether the bad frame after `end` can be the last one that was begun.
bool is_last_frame(const segment_bytes& segment, const segment_mark& end, std::uint64_t leftover) {
  if (leftover < frame_header_size) return true;
  if (const auto length = payload_length(segment, end.salt, end.size)) {
    return frame_header_size + *length >= leftover;
  }
  if (leftover > frame_header_size + largest_frame_payload) return false;
  // Among many megabytes a header's sum can be right by chance, so a later frame must be whole, or
  // be just where the bad frame says that it ends.
  const auto claimed = load_little<std::uint32_t>(segment.read(end.size, 4).begin());
  return !payload_length(segment, end.salt, end.size + frame_header_size + claimed) &&
         !find_frame(segment, end.salt, end.size + 1);
}

}  // namespace

segment_mark segment_mark::load(const char* at) noexcept {
  return {load_little<std::uint64_t>(at), load_little<std::uint64_t>(at + 8),
          load_little<std::uint64_t>(at + 16)};
}

void segment_mark::store(char* at) const noexcept {
  store_little(at, salt);
  store_little(at + 8, size);
  store_little(at + 16, fingerprint);
}

segment_mark segment_mark::after(const char* frame_header) const noexcept {
  constexpr std::uint64_t multiplier = 0x9e3779b97f4a7c15;
  return {salt, size + frame_header_size + load_little<std::uint32_t>(frame_header),
          (std::rotl(fingerprint, 29) ^ load_little<std::uint64_t>(frame_header)) * multiplier};
}

std::array<char, segment_header_size> encode_header(const segment_header& header) noexcept {
  std::array<char, segment_header_size> bytes{};
  std::ranges::copy(segment_magic, bytes.begin());
  store_little(&bytes[8], log_version);
  store_little(&bytes[12], header.salt);
  store_little(&bytes[20], header.log_id);
  store_little(&bytes[28], header.number);
  store_little(&bytes[36], header.oldest);
  header.previous.store(&bytes[44]);
  store_little(&bytes[68], crc32c({bytes.data(), 68}));
  return bytes;
}

std::array<char, version_1_header_size> encode_inherited_header(std::uint64_t salt) noexcept {
  std::array<char, version_1_header_size> bytes{};
  std::ranges::copy(segment_magic, bytes.begin());
  store_little(&bytes[8], inherited_version);
  store_little(&bytes[12], salt);
  store_little(&bytes[20], crc32c({bytes.data(), 20}));
  return bytes;
}

bool has_known_version(std::string_view bytes) noexcept {
  if (bytes.size() < 12 || !bytes.starts_with(segment_magic)) return false;
  const auto version = load_little<std::uint32_t>(&bytes[8]);
  return version == 1 || version == inherited_version || version == log_version;
}

std::optional<segment_header> decode_header(std::string_view bytes) noexcept {
  if (!has_known_version(bytes)) return std::nullopt;
  const auto version = load_little<std::uint32_t>(&bytes[8]);
  const bool inherited = version == inherited_version;
  segment_header header{.version = inherited ? 1 : version, .inherited = inherited};
  const std::size_t covered = header.start().size - 4;
  if (bytes.size() < covered + 4 ||
      load_little<std::uint32_t>(&bytes[covered]) != crc32c(bytes.substr(0, covered))) {
    return std::nullopt;
  }
  header.salt = load_little<std::uint64_t>(&bytes[12]);
  if (header.version == 1) return header;
  header.log_id = load_little<std::uint64_t>(&bytes[20]);
  header.number = load_little<std::uint64_t>(&bytes[28]);
  header.oldest = load_little<std::uint64_t>(&bytes[36]);
  header.previous = segment_mark::load(&bytes[44]);
  return header;
}

void add_record(std::string& frame, std::string_view record) {
  std::array<char, record_header_size> length{};
  store_little(length.data(), static_cast<std::uint32_t>(record.size()));
  frame.append(length.data(), length.size()).append(record);
}

segment_mark finish_frame(std::string& frame, const segment_mark& end) noexcept {
  const std::string_view payload = std::string_view(frame).substr(frame_header_size);
  store_little(frame.data(), static_cast<std::uint32_t>(payload.size()));
  store_little(&frame[4], crc32c(payload));
  store_little(&frame[8], header_sum(frame.data(), end.salt, end.size));
  return end.after(frame.data());
}

bool visit_records(std::string_view payload,
                   weft::detail::function_ref<void(std::string_view)> visit) {
  while (!payload.empty()) {
    if (payload.size() < record_header_size) return false;
    const std::size_t length = load_little<std::uint32_t>(payload.begin());
    payload.remove_prefix(record_header_size);
    if (length > payload.size()) return false;
    visit(payload.substr(0, length));
    payload.remove_prefix(length);
  }
  return true;
}

std::optional<std::uint64_t> find_frame(const segment_bytes& segment, std::uint64_t salt,
                                        std::uint64_t from) {
  for (std::uint64_t offset = from; offset + frame_header_size <= segment.size; ++offset) {
    if (!frame_at(segment, salt, offset).empty()) return offset;
  }
  return std::nullopt;
}

segment_scan scan_frames(const segment_bytes& segment, const segment_mark& from,
                         weft::detail::function_ref<void(std::string_view)> visit) {
  using verdict = segment_scan::verdict;
  segment_scan scan{.end = from, .before_last = from};
  while (scan.end.size < segment.size) {
    const std::string_view frame = frame_at(segment, from.salt, scan.end.size);
    const bool good_sums = !frame.empty();
    if (!good_sums ||
        !visit_records(frame.substr(frame_header_size), [](std::string_view /*record*/) {})) {
      scan.leftover = used_size(segment, scan.end.size) - scan.end.size;
      if (scan.leftover == 0) break;
      const bool torn = !good_sums && is_last_frame(segment, scan.end, scan.leftover);
      scan.found = torn ? verdict::torn : verdict::damaged;
      break;
    }
    scan.before_last = scan.end;
    scan.end = scan.end.after(frame.begin());
    visit(frame.substr(frame_header_size));
  }
  return scan;
}

}  // namespace weft::fs::detail
