// Writes every append that can still be read to a new log, and reports each place that cannot.
//
// A frame proves itself by its two sums, so reading can go on after a damaged place. That needs the
// segment's salt, which the next segment or the manifest has too, in case the header is lost.
#include <weft/fs/append_log.hpp>

#include <weft/core/detail/require.hpp>
#include "fs/src/little_endian.hpp"
#include "fs/src/log/destination.hpp"
#include "fs/src/system_calls.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/file.h>
#include <algorithm>
#include <map>

namespace weft::fs {
namespace detail {
namespace {

/// Writes a new log in large pieces, with one sync for each segment.
class salvaged_log {
 public:
  explicit salvaged_log(log_destination& destination) noexcept : destination_(destination) {}

  /// The next frame will begin a segment, so that the segments stay as small as they were.
  void end_segment() {
    if (!file_) return;
    flush();
    on_destination([&] { file_.sync(); });
    file_ = {};
  }

  void add(std::string_view payload) {
    constexpr std::size_t piece = std::size_t{1} << 20;
    if (!file_) begin_segment();
    std::string frame(frame_header_size, '\0');
    head_.synced = finish_frame(frame.append(payload), head_.synced);
    unwritten_ += frame;
    if (unwritten_.size() >= piece) flush();
  }

  void finish() {
    if (head_.last == 0) begin_segment();
    end_segment();
    on_destination([&] { destination_.finish({.head = head_}); });
  }

 private:
  /// Makes a failure name the destination, and keeps it from being taken for one of the source.
  void on_destination(weft::detail::function_ref<void()> step) const {
    blaming(destination_.folder().path(), step);
  }

  void begin_segment() {
    const segment_header header{.salt = random_number(),
                                .log_id = head_.log_id,
                                .number = ++head_.last,
                                .oldest = head_.first,
                                .previous = head_.synced};
    on_destination([&] {
      file_ = destination_.folder().open(log_name::of_segment(header.number),
                                         O_WRONLY | O_CREAT | O_EXCL);
    });
    const auto bytes = encode_header(header);
    unwritten_.assign(bytes.data(), bytes.size());
    head_.synced = header.start();
  }

  void flush() {
    on_destination([&] { file_.write(head_.synced.size - unwritten_.size(), unwritten_); });
    unwritten_.clear();
  }

  log_destination& destination_;
  manifest_head head_{.log_id = random_number(), .last = 0};
  log_file file_;
  std::string unwritten_;
};

class salvager {
 public:
  salvager(const log_folder& source, const log_listing& listing, salvaged_log& output,
           std::stop_token stop)
      : source_(source), listing_(listing), output_(output), stop_(std::move(stop)) {}

  salvage_report run() {
    choose_log();
    std::uint64_t next = manifest_ ? manifest_->head.first : 0;
    for (const auto& [number, segment] : listing_.segments) {
      if (number == unfinished_marker) {
        lose(log_name::of_segment(number), 0, 0, "the folder is a copy that was not finished");
      } else if (number >= next) {  // The manifest says that the ones before were dropped.
        if (next != 0) lose_missing(next, number);
        rescue_segment(number, segment);
        next = number + 1;
      }
    }
    if (manifest_) lose_missing(next, manifest_->head.last + 1);
    output_.finish();
    return std::move(report_);
  }

 private:
  void lose(const log_name& name, std::uint64_t from, std::uint64_t to, std::string reason) {
    report_.losses.push_back({source_.path() / name.c_str(), from, to, std::move(reason)});
  }

  /// Reports the segments from `first` up to `end`, which is not included.
  void lose_missing(std::uint64_t first, std::uint64_t end) {
    if (first >= end) return;
    const bool alone = first + 1 == end;
    lose(log_name::of_segment(first), 0,
         alone ? expected_end(first).value_or(segment_mark()).size : 0,
         alone ? "it is missing"
               : fmt::format("it is missing, and so are all up to {}",
                             log_name::of_segment(end - 1).c_str()));
  }

  /// Settles which log this is: the one that most of the files belong to.
  void choose_log() {
    if (listing_.manifest) manifest_ = decode_manifest(*listing_.manifest);
    std::map<std::uint64_t, std::size_t> files_of_log;
    if (manifest_) {
      log_id_ = manifest_->head.log_id;
      files_of_log[log_id_] = 1;
    }
    bool had_manifest = listing_.manifest.has_value();
    for (const auto& [number, segment] : listing_.segments) {
      const auto header = decode_header(segment.start);
      if (header && header->inherited) had_manifest = true;
      if (!header || header->version == 1) continue;
      // A segment counts for more than the manifest, which holds no records.
      files_of_log[header->log_id] += 2;
      if (files_of_log[header->log_id] > files_of_log[log_id_]) log_id_ = header->log_id;
    }
    if (manifest_ && manifest_->head.log_id == log_id_) return;
    if (!had_manifest && files_of_log.empty()) return;  // It is a log of format 1.
    lose(manifest_name, 0, 0,
         fmt::format("it {}, so appends may be missing unnoticed at either end of the log",
                     manifest_           ? "belongs to another log"
                     : listing_.manifest ? "is damaged"
                                         : "is missing"));
    manifest_.reset();
  }

  /// What the other files say that a segment holds.
  [[nodiscard]] std::optional<segment_mark> expected_end(std::uint64_t number) const {
    if (const auto next = listing_.segments.find(number + 1); next != listing_.segments.end()) {
      const auto header = decode_header(next->second.start);
      const bool was_used =
          !manifest_ || number != manifest_->head.last || next->second.size > segment_header_size;
      if (header && header->version > 1 && header->log_id == log_id_ && was_used)
        return header->previous;
    }
    if (!manifest_) return std::nullopt;
    return number == manifest_->head.last ? manifest_->head.synced
                                          : manifest_->inherited_end(number);
  }

  void rescue_segment(std::uint64_t number, const log_listing::segment& listed) {
    const log_name name = log_name::of_segment(number);
    const auto expected = expected_end(number);
    const auto header = decode_header(listed.start);
    if (header && (header->version > 1 ? header->log_id != log_id_ || header->number != number
                                       : expected && expected->salt != header->salt)) {
      return lose(name, 0, listed.size,
                  "it belongs to another log, or to another place in this one");
    }
    std::uint64_t salt =
        listed.start.size() >= 20 ? load_little<std::uint64_t>(&listed.start[12]) : 0;
    if (!header && expected) salt = expected->salt;

    log_file file;
    try {
      file = source_.open(name, O_RDONLY);
    } catch (const disk_failure& failure) {
      if (failure.code != std::errc::io_error) throw;  // Another attempt may well succeed.
      return lose(name, 0, listed.size, "the disk cannot read it");
    }
    const std::uint64_t size = file.size();
    read_window window(file, size, true);
    const std::size_t losses_before = report_.losses.size();
    // Without a header the version is unknown, and a scan for version 1 finds the frames of both.
    const segment_mark end = rescue_frames(name, {header ? header->version : 1, size, window},
                                           header ? header->start() : segment_mark{.salt = salt},
                                           expected.value_or(segment_mark()).size);
    if (report_.losses.size() == losses_before &&
        (!header || (expected && end.size == expected->size && end != *expected))) {
      lose(name, 0, 0,
           header ? "it holds other appends than the rest of the log says" : "it is empty");
    }
    output_.end_segment();
  }

  /// Returns the mark after the last good frame. `written` is the least that the file should have.
  segment_mark rescue_frames(const log_name& name, const segment_bytes& bytes, segment_mark from,
                             std::uint64_t written) {
    for (;;) {
      const segment_scan scan =
          scan_frames(bytes, from, [&](std::string_view payload) { keep(payload); });
      from = scan.end;
      const auto next =
          scan.leftover > 0 ? find_frame(bytes, from.salt, from.size + 1) : std::nullopt;
      if (next) {
        lose(name, from.size, *next, "these bytes are damaged");
        from.size = *next;
        continue;
      }
      if (from.size < written) {
        lose(name, from.size, std::max(written, from.size + scan.leftover),
             "these bytes are damaged or cut off");
      } else if (scan.leftover > 0) {
        lose(name, from.size, from.size + scan.leftover,
             "these bytes are damaged, or are an append that a crash cut short");
      }
      return from;
    }
  }

  void keep(std::string_view payload) {
    stop_if_asked(stop_);
    if (payload.empty()) return;  // Format 1 marks a close with an empty frame.
    output_.add(payload);
    visit_records(payload, [&](std::string_view record) {
      ++report_.records;
      report_.bytes += record.size();
    });
  }

  const log_folder& source_;
  const log_listing& listing_;
  salvaged_log& output_;
  std::stop_token stop_;
  std::optional<log_manifest> manifest_;
  std::uint64_t log_id_ = 0;
  salvage_report report_;
};

salvage_report salvage_log(const std::filesystem::path& folder, const std::filesystem::path& path,
                           const std::stop_token& stop) {
  const log_folder source(folder);
  source.directory().lock(LOCK_SH);
  const log_file lock = source.open_if_present(lock_name, O_RDONLY);
  if (lock) lock.lock(LOCK_SH);
  const log_listing listing(source, true);
  require_log(source, listing);
  if (listing.manifest && is_later_manifest(*listing.manifest)) {
    throw disk_failure{errc::unknown_format, "read", manifest_name};
  }
  log_destination destination(path, source);
  salvaged_log output(destination);
  return salvager(source, listing, output, stop).run();
}

}  // namespace
}  // namespace detail

std::string salvage_report::loss::message() const {
  if (from == to) return fmt::format("{}: {}", file, reason);
  return fmt::format("{}, from offset {} to {}: {}", file, from, to, reason);
}

result<salvage_report> append_log::salvage(const std::filesystem::path& folder,
                                           const std::filesystem::path& destination) {
  weft::detail::require_fiber("append_log::salvage()");
  return detail::reporting_failures(folder, [&] {
    salvage_report report;
    detail::as_long_job([&](const std::stop_token& stop) {
      report = detail::salvage_log(folder, destination, stop);
    });
    return report;
  });
}

}  // namespace weft::fs
