#include "log_segment.hpp"

#include <weft/fs/detail/log_format.hpp>
#include <weft/fs/operations.hpp>
#include <weft/reactor/blocking.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace weft::fs::detail {
namespace {

/// Serves small reads of a file from large ones. Throws `error`.
class read_window {
 public:
  read_window(const file& source, std::uint64_t size) noexcept : source_(source), size_(size) {}

  std::string_view operator()(std::uint64_t offset, std::size_t count) {
    constexpr std::size_t read_ahead = std::size_t{256} << 10;
    if (offset < start_ || offset + count > start_ + bytes_.size()) {
      start_ = offset;
      bytes_.resize(std::min<std::uint64_t>(std::max(count, read_ahead), size_ - offset));
      const auto filled = source_.read_at(offset, bytes_);
      if (!filled) throw filled.error();
      if (*filled != bytes_.size()) throw error(errc::end_of_stream, "read", source_.path());
    }
    return std::string_view(bytes_).substr(offset - start_, count);
  }

 private:
  const file& source_;
  std::uint64_t size_;
  std::uint64_t start_ = 0;
  std::string bytes_;
};

}  // namespace

result<log_segment> log_segment::create(const std::filesystem::path& path) {
  std::random_device random;
  const std::uint64_t salt = std::uint64_t{random()} << 32 | random();
  if (const auto made = replace_file(path, segment_header(salt)); !made) return made.error();
  return open(path, true, [](std::string_view /*record*/) {});
}

result<log_segment> log_segment::open(const std::filesystem::path& path, bool newest,
                                      append_log::record_visitor visit) {
  auto opened = file::open(path, newest ? mode::update : mode::read);
  if (!opened) return opened.error();
  const auto details = opened->status();
  if (!details) return details.error();

  segment_scan scan;
  try {
    scan = scan_segment(details->size, read_window(*opened, details->size), visit);
  } catch (const error& failure) {
    return failure;
  }
  using verdict = segment_scan::verdict;
  if (scan.found == verdict::unknown_format) return error(errc::unknown_format, "read", path);
  if (scan.found == verdict::damaged || (scan.found == verdict::torn && !newest)) {
    return error(errc::damaged, fmt::format("read past offset {} of", scan.end), path);
  }

  log_segment segment;
  segment.file_ = std::move(*opened);
  segment.salt_ = scan.salt;
  segment.end_ = scan.end;
  segment.torn_bytes_ = details->size - scan.end;
  return segment;
}

result<std::uint64_t> log_segment::settle() {
  // A process that was killed may have left its last frame in the page cache only.
  result<void> done = torn_bytes_ > 0 ? file_.truncate(end_) : result<void>();
  if (done) done = file_.sync();
  if (!done) return done.error();
  return std::exchange(torn_bytes_, 0);
}

result<void> log_segment::append(std::string& frame) {
  if (broken_) return broken_;
  // Summing this much would keep the core for a millisecond.
  constexpr std::size_t too_much_for_a_core = std::size_t{256} << 10;
  const auto finish = [&] { finish_frame(frame, salt_, end_); };
  if (frame.size() < too_much_for_a_core || !blocking(finish)) finish();

  if (auto written = file_.write_at(end_, frame); !written) {
    // Left there, the part that was written would make a torn frame on top of it look damaged.
    broken_ = file_.truncate(end_).error();
    if (!broken_) broken_ = file_.sync().error();
    return written;
  }
  broken_ = file_.sync_data().error();
  if (!broken_) end_ += frame.size();
  return broken_;
}

}  // namespace weft::fs::detail
