// The log reader must not crash on any bytes, must never give a record that was not written, and
// must not take damage before the last frame for a torn tail.
#include "fs/src/log/format.hpp"
#include "fs/src/log/manifest.hpp"

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

using namespace weft::fs::detail;
using verdict = segment_scan::verdict;

void require(bool condition) {
  if (!condition) std::abort();
}

std::string header_bytes(const segment_header& header) {
  const auto bytes = encode_header(header);
  return {bytes.data(), bytes.size()};
}

verdict scan(const std::string& file, std::vector<std::string>& records) {
  const auto header = decode_header(file);
  if (!header) return verdict::damaged;
  std::vector<char> window;
  const auto read = [&](std::uint64_t offset, std::size_t count) {
    require(offset + count <= file.size());
    window = std::vector<char>(&file[offset], &file[offset] + count);
    return std::string_view(window.data(), count);
  };
  const segment_bytes bytes{header->version, file.size(), read};
  const segment_scan found = scan_frames(bytes, header->start(), [&](std::string_view payload) {
    require(visit_records(payload, [&](std::string_view record) { records.emplace_back(record); }));
  });
  require(found.end.size + found.leftover <= file.size());
  require(file.find_first_not_of('\0', found.end.size + found.leftover) == std::string::npos);
  require((found.found == verdict::whole) == (found.leftover == 0));
  // Salvage goes on from here.
  const auto next = find_frame(bytes, header->salt, found.end.size + 1);
  require(!next || *next + frame_header_size <= file.size());
  return found.found;
}

/// Any payload under good sums, which blind mutation would never get past.
void scan_anything(const std::string& bytes) {
  using namespace std::string_literals;
  const std::string version_1 = "weftlog\n\1\0\0\0c\0\0\0\0\0\0\0\342\374y\174"s;
  std::vector<std::string> records;
  scan(bytes, records);
  for (const std::string& start : {version_1, header_bytes({.salt = 1})}) {
    std::string frame = std::string(frame_header_size, '\0') + bytes;
    finish_frame(frame, decode_header(start).value_or(segment_header()).start());
    scan(start + bytes, records);
    scan(start + frame, records);
  }
}

/// A manifest comes back as it was written, and not at all once it is changed or cut short.
void check_manifest(FuzzedDataProvider& input) {
  const auto number = [&] { return input.ConsumeIntegral<std::uint64_t>(); };
  log_manifest manifest{
      .head = {number(), number(), number(), {number(), number(), number()}, input.ConsumeBool()},
      .first_inherited = number()};
  manifest.head.last = std::max(manifest.head.first, manifest.head.last);
  manifest.inherited.resize(input.ConsumeIntegralInRange<std::size_t>(0, 3),
                            {number(), number(), number()});
  std::string bytes = encode_manifest(manifest);
  require(decode_manifest(bytes) == manifest);
  const auto at = input.ConsumeIntegralInRange<std::size_t>(0, bytes.size() - 1);
  bytes[at] = static_cast<char>(bytes[at] ^ input.ConsumeIntegralInRange(1, 255));
  require(!decode_manifest(bytes) && !decode_manifest(encode_manifest(manifest).substr(0, at)));
  decode_manifest(input.ConsumeRemainingBytesAsString());
}

void scan_damaged(FuzzedDataProvider& input) {
  const segment_header header{.salt = input.ConsumeIntegral<std::uint64_t>()};
  std::string file = header_bytes(header);
  segment_mark end = header.start();
  std::vector<std::string> written;
  std::size_t last_frame = file.size();
  for (int frames = input.ConsumeIntegralInRange(0, 5); frames > 0; --frames) {
    std::string frame(frame_header_size, '\0');
    for (int records = input.ConsumeIntegralInRange(1, 3); records > 0; --records) {
      add_record(frame, written.emplace_back(input.ConsumeRandomLengthString(40)));
    }
    last_frame = file.size();
    end = finish_frame(frame, end);
    file += frame;
  }
  file.append(input.ConsumeIntegralInRange<std::size_t>(0, 40), '\0');  // written ahead

  // At most 32 bits in a row, which a CRC-32 always notices.
  const std::string original = file;
  const auto at = input.ConsumeIntegralInRange<std::size_t>(0, file.size() - 1);
  const std::string noise = input.ConsumeBytesAsString(std::min<std::size_t>(4, file.size() - at));
  file.replace(at, noise.size(), noise);
  const bool cut = input.ConsumeBool();
  if (cut) file.resize(input.ConsumeIntegralInRange<std::size_t>(0, file.size()));

  std::vector<std::string> found;
  const verdict outcome = scan(file, found);
  require(found.size() <= written.size() &&
          std::equal(found.begin(), found.end(), written.begin()));
  if (cut) return;
  require((outcome == verdict::whole) == (file == original));
  if (file != original && last_frame < end.size &&
      file.substr(last_frame) == original.substr(last_frame)) {
    require(outcome != verdict::torn);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  if (input.ConsumeBool()) {
    scan_damaged(input);
  } else if (input.ConsumeBool()) {
    check_manifest(input);
  } else {
    scan_anything(input.ConsumeRemainingBytesAsString());
  }
  return 0;
}
