#include "fs/src/log/layout.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <algorithm>

namespace weft::fs::detail {
namespace {

std::string first_bytes(const log_file& file, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(file.read(0, bytes));
  return bytes;
}

[[noreturn]] void refuse_format(const log_folder& folder, const log_name& name,
                                const char* reason) {
  error refusal = disk_failure{errc::unknown_format, "read", name}.in(folder.path());
  refusal.reason = reason;
  throw error(std::move(refusal));
}

segment_layout open_segment(const log_folder& folder, std::uint64_t number, bool hold,
                            const char* if_missing) {
  const log_name name = log_name::of_segment(number);
  log_file file = folder.open_if_present(name, O_RDONLY);
  if (!file) refuse_file(folder, name, if_missing);
  const std::string start = first_bytes(file, segment_header_size);
  const auto header = decode_header(start);
  if (!header) {
    if (start.size() >= version_1_header_size && !has_known_version(start)) {
      refuse_format(folder, name, "its header is destroyed, or is from a later version");
    }
    refuse_file(folder, name, "its header is damaged or cut short", "read past offset 0 of");
  }
  if (header->version > 1 && header->number != number) {
    refuse_file(folder, name,
                fmt::format("it was written as {}", log_name::of_segment(header->number).c_str()));
  }
  return {.number = number, .header = *header, .held = hold ? std::move(file) : log_file()};
}

/// A log of format 1, or a log whose first manifest was about to be written.
log_layout survey_without_manifest(const log_folder& folder, const log_listing& listing,
                                   bool hold) {
  log_layout layout;
  if (listing.segments.empty()) return layout;
  const std::uint64_t first = listing.segments.begin()->first;
  const auto& [last, newest] = *listing.segments.rbegin();
  for (std::uint64_t number = first; number <= last; ++number) {
    segment_layout segment = open_segment(folder, number, hold, "it is missing");
    if (segment.header.inherited) refuse_file(folder, manifest_name, "it is missing");
    if (segment.header.version == 1) {
      segment.open_ended = number == last;
      layout.segments.push_back(std::move(segment));
      continue;
    }
    // The first segment of version 2 is made before the manifest, and stays empty until there is
    // one.
    if (number != last || newest.size != segment_header_size || segment.header.oldest != first ||
        (number == first && number != 1)) {
      refuse_file(folder, manifest_name, "it is missing");
    }
    if (number == first) continue;
    layout.segments.back().expected = segment.header.previous;
    layout.segments.back().witness = log_name::of_segment(number);
  }
  return layout;
}

/// Blames the manifest, and not each segment, if it is the one that comes from another log.
void check_manifest_belongs(const log_folder& folder, const log_listing& listing,
                            const manifest_head& head) {
  std::optional<std::uint64_t> stranger;
  for (const auto& [number, segment] : listing.segments) {
    const auto header = decode_header(segment.start);
    if (!header || header->version == 1) continue;
    if (header->log_id == head.log_id) return;
    stranger = number;
  }
  if (!stranger) return;
  refuse_file(
      folder, manifest_name,
      fmt::format("it and {} belong to different logs", log_name::of_segment(*stranger).c_str()));
}

/// Judges the segments that are there though the manifest does not list them.
std::vector<std::uint64_t> unlisted_segments(const log_folder& folder, const log_listing& listing,
                                             const log_manifest& manifest) {
  std::vector<std::uint64_t> leftovers;
  for (const auto& [number, segment] : listing.segments) {
    const log_name name = log_name::of_segment(number);
    if (number < manifest.head.first) {
      // It was being dropped. A file that is not this log's own is left alone.
      const auto header = decode_header(segment.start);
      const auto inherited = manifest.inherited_end(number);
      if (header &&
          (inherited ? header->salt == inherited->salt : header->log_id == manifest.head.log_id)) {
        leftovers.push_back(number);
      }
    } else if (number == manifest.head.last + 1 && segment.size == segment_header_size) {
      leftovers.push_back(number);  // It was being started.
    } else if (number > manifest.head.last) {
      refuse_file(
          folder, manifest_name,
          fmt::format("it does not list {}: it is an older copy, or that file is from elsewhere",
                      name.c_str()));
    }
  }
  return leftovers;
}

log_layout survey_by_manifest(const log_folder& folder, const log_listing& listing,
                              const log_manifest& manifest, bool hold) {
  const manifest_head& head = manifest.head;
  check_manifest_belongs(folder, listing, head);
  log_layout layout{manifest, {}, unlisted_segments(folder, listing, manifest)};
  for (std::uint64_t number = head.first; number <= head.last; ++number) {
    segment_layout segment =
        open_segment(folder, number, hold, "it is missing, though the manifest lists it");
    segment.expected = number == head.last ? head.synced : manifest.inherited_end(number);
    segment.witness = manifest_name;
    segment.open_ended = number == head.last && !head.closed;
    const bool belongs = manifest.inherited_end(number)
                             ? segment.header.version == 1
                             : segment.header.version > 1 && segment.header.log_id == head.log_id;
    if (!belongs) refuse_file(folder, log_name::of_segment(number), "it belongs to another log");
    if (number > head.first && !layout.segments.back().expected) {
      layout.segments.back().expected = segment.header.previous;
      layout.segments.back().witness = log_name::of_segment(number);
    }
    layout.segments.push_back(std::move(segment));
  }
  return layout;
}

}  // namespace

void refuse_file(const log_folder& folder, const log_name& name, std::string reason,
                 std::string operation) {
  error refusal = disk_failure{errc::damaged, "", name}.in(folder.path());
  refusal.operation = std::move(operation);
  refusal.reason = std::move(reason);
  throw error(std::move(refusal));
}

std::optional<std::string> read_manifest(const log_folder& folder) {
  constexpr std::uint64_t larger_than_any = std::uint64_t{64} << 20;
  const log_file file = folder.open_if_present(manifest_name, O_RDONLY);
  if (!file) return std::nullopt;
  return first_bytes(file, std::min(file.size(), larger_than_any));
}

log_listing::log_listing(const log_folder& folder, bool tolerant) {
  for (const std::string& name : folder.names()) {
    if (is_temporary_name(name)) temporaries.emplace_back(name);
    const auto number = segment_number(name);
    if (!number) continue;
    try {
      const log_file file = folder.open_if_present(log_name(name), O_RDONLY);
      if (file) segments[*number] = {file.size(), first_bytes(file, segment_header_size)};
    } catch (const disk_failure& failure) {
      if (!tolerant || failure.code != std::errc::io_error) throw;
      segments[*number] = {};
    }
  }
  try {
    manifest = read_manifest(folder);
  } catch (const disk_failure& failure) {
    if (!tolerant || failure.code != std::errc::io_error) throw;
    manifest = "";
  }
}

log_layout survey_log(const log_folder& folder, const log_listing& listing, bool hold) {
  if (listing.segments.contains(unfinished_marker)) {
    refuse_file(folder, log_name::of_segment(unfinished_marker),
                "it marks a back-up or a salvage that did not finish");
  }
  if (!listing.manifest) return survey_without_manifest(folder, listing, hold);
  if (is_later_manifest(*listing.manifest)) {
    refuse_format(folder, manifest_name, "it is from a later version");
  }
  const auto manifest = decode_manifest(*listing.manifest);
  if (!manifest) refuse_file(folder, manifest_name, "it is cut short, or its sum is wrong", "read");
  return survey_by_manifest(folder, listing, *manifest, hold);
}

}  // namespace weft::fs::detail
