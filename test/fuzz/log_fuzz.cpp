// The log reader must not crash on any bytes, must never give a record that was not written, and
// must not take damage before the last frame for a torn tail.
#include <weft/fs/detail/log_format.hpp>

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

segment_scan scan(const std::string& file, std::vector<std::string>& records) {
  std::vector<char> window;
  const auto read = [&](std::uint64_t offset, std::size_t count) {
    require(offset + count <= file.size());
    window = std::vector<char>(&file[offset], &file[offset] + count);
    return std::string_view(window.data(), count);
  };
  const segment_scan found = scan_segment(
      file.size(), read, [&](std::string_view record) { records.emplace_back(record); });
  require(found.end <= file.size() && (found.found != verdict::whole || found.end == file.size()));
  return found;
}

/// Any payload under good sums, which blind mutation would never get past.
void scan_anything(const std::string& bytes) {
  std::vector<std::string> records;
  std::string frame = std::string(frame_header_size, '\0') + bytes;
  finish_frame(frame, 1, segment_header_size);
  for (const std::string& file : {bytes, segment_header(1) + bytes, segment_header(1) + frame}) {
    scan(file, records);
  }
}

void scan_damaged(FuzzedDataProvider& input) {
  const auto salt = input.ConsumeIntegral<std::uint64_t>();
  std::string file = segment_header(salt);
  std::vector<std::string> written;
  std::size_t last_frame = file.size();
  for (int frames = input.ConsumeIntegralInRange(0, 5); frames > 0; --frames) {
    std::string frame(frame_header_size, '\0');
    for (int records = input.ConsumeIntegralInRange(0, 3); records > 0; --records) {
      add_record(frame, written.emplace_back(input.ConsumeRandomLengthString(40)));
    }
    last_frame = file.size();
    finish_frame(frame, salt, last_frame);
    file += frame;
  }

  // At most 32 bits in a row, which a CRC-32 always notices.
  const std::string original = file;
  const auto at = input.ConsumeIntegralInRange<std::size_t>(0, file.size() - 1);
  const std::string noise = input.ConsumeBytesAsString(std::min<std::size_t>(4, file.size() - at));
  file.replace(at, noise.size(), noise);
  const bool cut = input.ConsumeBool();
  if (cut) file.resize(input.ConsumeIntegralInRange<std::size_t>(0, file.size()));

  std::vector<std::string> found;
  const verdict outcome = scan(file, found).found;
  require(found.size() <= written.size() &&
          std::equal(found.begin(), found.end(), written.begin()));
  if (cut) return;
  require((outcome == verdict::whole) == (file == original));
  if (file != original && file.substr(last_frame) == original.substr(last_frame)) {
    require(outcome != verdict::torn);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  if (input.ConsumeBool()) {
    scan_damaged(input);
  } else {
    scan_anything(input.ConsumeRemainingBytesAsString());
  }
  return 0;
}
