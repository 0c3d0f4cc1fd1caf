// Each frame is synced before the next is written. So only the last frame can be torn, though any
// part of it may be missing, and any sign of a later frame proves that a bad one is damaged.
#include <weft/fs/detail/log_format.hpp>

#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <array>
#include <optional>

namespace weft::fs::detail {
namespace {

constexpr std::string_view magic = "weftlog\n";
constexpr std::uint32_t format_version = 1;

using verdict = segment_scan::verdict;

std::uint32_t crc32c(std::string_view bytes) noexcept {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> sum;
  sum.process_bytes(bytes.data(), bytes.size());
  return sum.checksum();
}

template <class T>
void store(char* at, T value) noexcept {
  boost::endian::endian_store<T, sizeof(T), boost::endian::order::little>(
      reinterpret_cast<unsigned char*>(at), value);
}

template <class T>
T load(const char* at) noexcept {
  return boost::endian::endian_load<T, sizeof(T), boost::endian::order::little>(
      reinterpret_cast<const unsigned char*>(at));
}

/// It covers the segment's salt and the frame's offset, so that no record's content, and no stale
/// block of another segment, can pass for a frame.
std::uint32_t header_sum(const char* header, std::uint64_t salt, std::uint64_t offset) noexcept {
  std::array<char, 24> covered{};
  store(covered.data(), salt);
  store(&covered[8], offset);
  std::copy_n(header, 8, &covered[16]);
  return crc32c({covered.data(), covered.size()});
}

/// The payload's length, if `header` is a good one for that place.
std::optional<std::size_t> payload_length(const char* header, std::uint64_t salt,
                                          std::uint64_t offset) noexcept {
  const std::size_t length = load<std::uint32_t>(header);
  if (length > largest_frame_payload ||
      load<std::uint32_t>(header + 8) != header_sum(header, salt, offset)) {
    return std::nullopt;
  }
  return length;
}

/// False, with nothing visited, unless `payload` is a sequence of whole records.
bool visit_records(std::string_view payload,
                   weft::detail::function_ref<void(std::string_view)> visit) {
  for (const bool checked : {false, true}) {
    for (std::string_view rest = payload; !rest.empty();) {
      if (rest.size() < record_header_size) return false;
      const std::size_t length = load<std::uint32_t>(rest.begin());
      rest.remove_prefix(record_header_size);
      if (length > rest.size()) return false;
      if (checked) visit(rest.substr(0, length));
      rest.remove_prefix(length);
    }
  }
  return true;
}

/// Whether a frame begins after `start`. Among many megabytes a header's sum can be right by
/// chance, so a candidate must be whole, or be just where the bad frame at `start` says that it
/// ends.
bool has_later_frame(std::uint64_t start, std::uint64_t size, byte_source read,
                     std::uint64_t salt) {
  const std::uint64_t claimed_end =
      start + frame_header_size + load<std::uint32_t>(read(start, frame_header_size).begin());
  if (claimed_end + frame_header_size <= size &&
      payload_length(read(claimed_end, frame_header_size).begin(), salt, claimed_end)) {
    return true;
  }
  for (std::uint64_t offset = start + 1; offset + frame_header_size <= size; ++offset) {
    const char* const header = read(offset, frame_header_size).data();
    if (load<std::uint32_t>(header) > size - offset - frame_header_size) continue;
    const auto length = payload_length(header, salt, offset);
    const auto sum = load<std::uint32_t>(header + 4);
    if (length && crc32c(read(offset + frame_header_size, *length)) == sum) return true;
  }
  return false;
}

}  // namespace

std::string segment_header(std::uint64_t salt) {
  std::string header(magic);
  header.resize(segment_header_size);
  store(&header[8], format_version);
  store(&header[12], salt);
  store(&header[20], crc32c(std::string_view(header).substr(0, 20)));
  return header;
}

void add_record(std::string& frame, std::string_view record) {
  std::array<char, record_header_size> length{};
  store(length.data(), static_cast<std::uint32_t>(record.size()));
  frame.append(length.data(), length.size()).append(record);
}

void finish_frame(std::string& frame, std::uint64_t salt, std::uint64_t offset) {
  const std::string_view payload = std::string_view(frame).substr(frame_header_size);
  store(frame.data(), static_cast<std::uint32_t>(payload.size()));
  store(&frame[4], crc32c(payload));
  store(&frame[8], header_sum(frame.data(), salt, offset));
}

segment_scan scan_segment(std::uint64_t size, byte_source read,
                          weft::detail::function_ref<void(std::string_view)> visit) {
  // A segment gets its name only once its header is synced, so that is never torn.
  if (size < segment_header_size) return {verdict::damaged};
  const std::string_view start = read(0, segment_header_size);
  if (!start.starts_with(magic) || load<std::uint32_t>(&start[8]) != format_version) {
    return {verdict::unknown_format};
  }
  const auto salt = load<std::uint64_t>(&start[12]);
  if (start != segment_header(salt)) return {verdict::damaged};

  std::uint64_t offset = segment_header_size;
  const auto bad_frame = [&](bool is_last) {
    return segment_scan{is_last ? verdict::torn : verdict::damaged, offset, salt};
  };
  while (offset < size) {
    if (size - offset < frame_header_size) return bad_frame(true);
    const std::uint64_t after_header = size - offset - frame_header_size;
    const char* const header = read(offset, frame_header_size).data();
    const auto length = payload_length(header, salt, offset);
    const auto sum = load<std::uint32_t>(header + 4);
    if (!length) {
      return bad_frame(after_header <= largest_frame_payload &&
                       !has_later_frame(offset, size, read, salt));
    }
    if (*length > after_header) return bad_frame(true);
    const std::string_view payload = read(offset + frame_header_size, *length);
    if (crc32c(payload) != sum) return bad_frame(*length == after_header);
    if (!visit_records(payload, visit)) return bad_frame(false);
    offset += frame_header_size + *length;
  }
  return {verdict::whole, offset, salt};
}

}  // namespace weft::fs::detail
