#include "fs/src/log/writer.hpp"

#include "fs/src/system_calls.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <array>

namespace weft::fs::detail {

log_writer::log_writer(const log_folder& folder, const manifest_head& head,
                       std::deque<segment> segments, std::vector<std::uint64_t> leftovers)
    : folder_(folder),
      manifest_(folder.open(manifest_name, O_RDWR)),
      head_(head),
      segments_(std::move(segments)),
      newest_(folder.open(log_name::of_segment(head.last), O_RDWR)),
      newest_file_size_(newest_size()),
      leftovers_(std::move(leftovers)) {
  leftovers_.reserve(leftovers_.size() + segments_.size());
  measure_older_segments();
  // This is written even if it says what the file seems to say, since its last sync may have
  // failed.
  manifest_head opened = head;
  opened.synced = segments_.back().end;
  opened.closed = false;
  update_manifest(opened);
  remove_leftovers();
}

void log_writer::remove_leftovers() noexcept {
  std::erase_if(leftovers_, [this](std::uint64_t number) {
    // One that follows the newest is tried only once, since the next segment will take its name.
    return folder_.try_remove(log_name::of_segment(number)) || number > head_.last;
  });
}

void log_writer::measure_older_segments() noexcept {
  older_size_ = largest_older_ = 0;
  std::for_each(segments_.begin(), segments_.end() - 1, [this](const segment& each) {
    older_size_ += each.end.size;
    largest_older_ = std::max(largest_older_, each.end.size);
  });
}

void log_writer::require_unbroken() const {
  if (broken_) throw disk_failure(broken_);
}

void log_writer::break_unless(weft::detail::function_ref<void()> step) {
  try {
    step();
  } catch (const disk_failure& failure) {
    broken_ = failure;
    throw;
  }
}

void log_writer::update_manifest(const manifest_head& head) {
  const auto bytes = encode_head(head);
  try {
    manifest_.write(0, {bytes.data(), bytes.size()});
  } catch (const disk_failure& failure) {
    std::array<char, manifest_head_size> found{};
    break_unless([&] { manifest_.read(0, found); });
    if (found != encode_head(head_)) broken_ = failure;
    throw;
  }
  break_unless([&] { manifest_.sync_data(); });
  head_ = head;
}

/// Syncing a file that has grown takes a commit of the file system's journal, and syncing blocks
/// that it has already does not. So the file grows in steps, by zeros.
void log_writer::write_ahead(std::uint64_t end, std::size_t frame_size) noexcept {
  constexpr std::size_t largest_frame = std::size_t{256} << 10;  // Writing more twice does not pay.
  constexpr std::uint64_t least_step = std::uint64_t{8} << 10;
  constexpr std::uint64_t most_step = std::uint64_t{1} << 20;
  constexpr std::uint64_t block = 4096;
  static std::array<char, std::size_t{256} << 10> zeros;  // Being const would put it in the binary.

  if (end <= newest_file_size_) return;
  newest_file_size_ = end;
  const std::uint64_t step = std::min(end / 8, most_step);
  if (frame_size > largest_frame || step < std::max<std::uint64_t>(least_step, 2 * frame_size))
    return;
  const std::uint64_t goal = (end + step) / block * block;
  while (newest_file_size_ < goal) {
    const std::uint64_t from = newest_file_size_;
    const std::size_t count =
        std::min<std::uint64_t>(goal - from, zeros.size() - from % zeros.size());
    // After a failure this is too high, which only puts off the next attempt.
    newest_file_size_ += count;
    const ssize_t written =
        ::pwrite(newest_.number(), zeros.data(), count, static_cast<off_t>(from));
    if (written != static_cast<ssize_t>(count)) return;
  }
}

void log_writer::cut_to_end() {
  if (newest_file_size_ > newest_size()) newest_.truncate(newest_size());
  newest_file_size_ = newest_size();
}

void log_writer::append(std::string& frame) {
  require_unbroken();
  if (frame.size() == frame_header_size) return;  // It has no records.
  const segment_mark end = finish_frame(frame, segments_.back().end);
  try {
    newest_.write(newest_size(), frame);
  } catch (const disk_failure&) {
    // Left there, the part that was written would make a torn frame on top of it look damaged.
    newest_file_size_ = std::max(newest_file_size_, end.size);
    break_unless([&] {
      cut_to_end();
      newest_.sync();
    });
    throw;
  }
  write_ahead(end.size, frame.size());
  break_unless([&] { newest_.sync_data(); });
  segments_.back().end = end;
}

void log_writer::start_segment() {
  require_unbroken();
  cut_to_end();  // This needs no sync, since a reader accepts zeros after a segment's end.
  const segment_header header{.salt = random_number(),
                              .log_id = head_.log_id,
                              .number = head_.last + 1,
                              .oldest = head_.first,
                              .previous = segments_.back().end};
  const log_name name = log_name::of_segment(header.number);
  manifest_head head = head_;
  head.last = header.number;
  head.synced = header.start();

  // These two may throw, so they come before the disk.
  leftovers_.reserve(leftovers_.size() + segments_.size() + 1);
  segments_.push_back({header, header.start()});
  log_file made;
  try {
    const auto bytes = encode_header(header);
    made = folder_.create(name, {bytes.data(), bytes.size()});
    break_unless([&] { folder_.directory().sync(); });
    update_manifest(head);
  } catch (const disk_failure&) {
    segments_.pop_back();
    // If the writer is broken, the manifest on the disk may name the new segment.
    if (made && !broken_) folder_.try_remove(name);
    throw;
  }
  measure_older_segments();
  newest_ = std::move(made);
  newest_file_size_ = newest_size();
}

void log_writer::drop_oldest_segment() {
  if (segments_.size() == 1) return;
  require_unbroken();
  manifest_head head = head_;
  ++head.first;
  head.synced = segments_.back().end;
  update_manifest(head);
  segments_.pop_front();
  measure_older_segments();
  leftovers_.push_back(head.first - 1);
  remove_leftovers();
}

void log_writer::close() {
  require_unbroken();
  manifest_head head = head_;
  head.synced = segments_.back().end;
  head.closed = true;
  update_manifest(head);
  cut_to_end();
}

std::optional<segment_layout> log_writer::oldest() const noexcept {
  if (segments_.size() == 1) return std::nullopt;
  const segment& first = segments_.front();
  return segment_layout{
      .number = head_.first,
      .header = first.header,
      .expected = first.end,
      .witness = first.header.version == 1 ? manifest_name : log_name::of_segment(head_.first + 1)};
}

}  // namespace weft::fs::detail
