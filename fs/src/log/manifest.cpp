#include "fs/src/log/manifest.hpp"

#include <weft/fs/detail/crc32c.hpp>
#include "fs/src/little_endian.hpp"

#include <algorithm>

namespace weft::fs::detail {
namespace {

constexpr std::string_view manifest_magic = "weftman\n";

/// The list of inherited segments has a number before its marks, and a sum after them.
constexpr std::size_t empty_list_size = 12;

}  // namespace

std::optional<segment_mark> log_manifest::inherited_end(std::uint64_t number) const noexcept {
  if (number < first_inherited || number - first_inherited >= inherited.size()) return std::nullopt;
  return inherited[number - first_inherited];
}

std::array<char, manifest_head_size> encode_head(const manifest_head& head) noexcept {
  std::array<char, manifest_head_size> bytes{};
  std::ranges::copy(manifest_magic, bytes.begin());
  store_little(&bytes[8], log_version);
  store_little(&bytes[12], head.log_id);
  store_little(&bytes[20], head.first);
  store_little(&bytes[28], head.last);
  head.synced.store(&bytes[36]);
  store_little<std::uint32_t>(&bytes[60], head.closed ? 1 : 0);
  store_little(&bytes[64], crc32c({bytes.data(), 64}));
  return bytes;
}

std::string encode_manifest(const log_manifest& manifest) {
  std::string list(empty_list_size + manifest.inherited.size() * segment_mark::stored_size, '\0');
  store_little(list.data(), manifest.first_inherited);
  std::size_t offset = 8;
  for (const segment_mark& end : manifest.inherited) {
    end.store(&list[offset]);
    offset += segment_mark::stored_size;
  }
  store_little(&list[offset], crc32c({list.data(), offset}));
  const auto head = encode_head(manifest.head);
  return std::string(head.data(), head.size()) + list;
}

std::optional<log_manifest> decode_manifest(std::string_view bytes) {
  if (bytes.size() < manifest_head_size + empty_list_size) return std::nullopt;
  log_manifest manifest{.head = {.log_id = load_little<std::uint64_t>(&bytes[12]),
                                 .first = load_little<std::uint64_t>(&bytes[20]),
                                 .last = load_little<std::uint64_t>(&bytes[28]),
                                 .synced = segment_mark::load(&bytes[36]),
                                 .closed = bytes[60] != 0},
                        .first_inherited = load_little<std::uint64_t>(&bytes[manifest_head_size])};
  for (std::size_t offset = manifest_head_size + 8;
       offset + segment_mark::stored_size < bytes.size(); offset += segment_mark::stored_size) {
    manifest.inherited.push_back(segment_mark::load(&bytes[offset]));
  }
  // Encoding it again checks the magic, the version, the size and both sums.
  if (encode_manifest(manifest) != bytes || manifest.head.first > manifest.head.last) {
    return std::nullopt;
  }
  return manifest;
}

bool is_later_manifest(std::string_view bytes) noexcept {
  return bytes.size() >= 12 && bytes.starts_with(manifest_magic) &&
         load_little<std::uint32_t>(&bytes[8]) > log_version;
}

}  // namespace weft::fs::detail
