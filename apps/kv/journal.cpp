// Compaction starts a new segment and appends a copy of every key to it, a few partitions at a
// time, between ordinary writes. Since each change says what a key is now, replaying all segments
// in order is right at every moment. When every partition has been copied, the old segments are
// dropped.
#include "journal.hpp"

#include <weft/core/log.hpp>
#include "record.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <stdexcept>
#include <vector>

namespace weft::kv {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t copied_at_once = std::size_t{1} << 20;

/// Keys that expire make a log wasteful without any write.
constexpr duration look_period = 60s;
constexpr duration pause_after_failure = 5s;

std::uint64_t count_live_bytes(sharded<shard>& shards) {
  return shards.map_reduce(std::mem_fn(&shard::live_bytes), std::uint64_t{0}, std::plus());
}

}  // namespace

fs::append_log journal::recover(sharded<shard>& shards, const std::filesystem::path& folder) {
  // Records are gathered, so that each shard gets one message for many.
  std::vector<std::string> records;
  std::size_t gathered = 0;
  const auto replay_gathered = [&] {
    std::vector<change> changes;
    for (const std::string& record : records) {
      for (record_reader reader(record); !reader.done();) changes.push_back(reader.next());
    }
    shards.call_batch(
        changes, [&](const change& each) { return partition_of(each.key) % shards.size(); },
        std::mem_fn(&shard::replay));
    records.clear();
    gathered = 0;
  };
  auto opened = fs::append_log::open(folder, [&](std::string_view record) {
    static_cast<void>(record_reader(record));  // before the log is touched, if it is not ours
    gathered += records.emplace_back(record).size();
    if (gathered >= copied_at_once) replay_gathered();
  });
  if (opened.error() == std::errc::device_or_resource_busy) {
    throw std::runtime_error(fmt::format("{} is in use by another process", folder.native()));
  }
  if (opened.value().bytes_cut() > 0) {
    log::warning("dropped the last {} bytes of the log: a crash cut that write short",
                 opened->bytes_cut());
  }
  replay_gathered();
  return std::move(*opened);
}

journal::journal(sharded<shard>& shards, const std::filesystem::path& folder,
                 std::uint64_t smallest_compacted)
    : shards_(shards), log_(recover(shards, folder)), smallest_compacted_(smallest_compacted) {}

fs::result<void> journal::write(std::span<operation* const> operations) {
  // After the operations comes one step for each shard, which fetches its record.
  struct step {
    operation* request;
    unsigned shard;
  };
  std::vector<step> steps;
  steps.reserve(operations.size() + shards_.size());
  std::vector<bool> written_to(shards_.size());
  for (operation* request : operations) {
    steps.push_back({request, request->partition % shards_.size()});
    if (request->writes()) written_to[steps.back().shard] = true;
  }
  for (unsigned index = 0; index < shards_.size(); ++index) {
    if (written_to[index]) steps.push_back({nullptr, index});
  }
  const auto last_steps = std::span(steps).subspan(operations.size());
  const auto shard_of_step = std::mem_fn(&step::shard);

  std::vector<std::string> records(shards_.size());
  const wall_time now = wall_clock();
  shards_.call_batch(steps, shard_of_step, [&](shard& own, const step& each) {
    if (each.request != nullptr) {
      own.stage(*each.request, now);
    } else {
      records[each.shard] = own.staged_record();
    }
  });

  std::vector<std::string_view> changed;
  for (const std::string& record : records) {
    if (!record.empty()) changed.emplace_back(record);
    written_since_copy_ += record.size();
  }
  if (changed.empty()) return {};
  auto appended = log_.append(changed);

  std::atomic<std::uint64_t> growth{0};  // wraps around for a shard that shrinks
  shards_.call_batch(last_steps, shard_of_step, [&](shard& own, const step& /*last*/) {
    const std::uint64_t before = own.live_bytes();
    if (appended) {
      own.commit();
    } else {
      own.discard();
    }
    growth.fetch_add(own.live_bytes() - before, std::memory_order_relaxed);
  });
  live_bytes_ += growth.load(std::memory_order_relaxed);
  return appended;
}

bool journal::wasteful() const noexcept {
  return log_.size_on_disk() > std::max(2 * live_bytes_, smallest_compacted_);
}

time_point journal::next_look() const noexcept {
  if (log_.broken()) return never;
  if (log_.segment_count() > 1 || wasteful()) return paused_until_;
  return log_.size_on_disk() > smallest_compacted_ ? live_bytes_read_at_ + look_period : never;
}

bool journal::compact_a_little() {
  if (log_.broken() || now() < paused_until_) return false;
  if (log_.segment_count() == 1) {
    // The running figure misses keys that have expired, and may lag, so it is checked before use.
    if (!wasteful() && now() < live_bytes_read_at_ + 1s) return false;
    live_bytes_ = count_live_bytes(shards_);
    live_bytes_read_at_ = now();
    if (!wasteful()) return false;
  }
  const auto done = continue_compaction();
  if (!done) {
    log::warning("compaction must wait: {}", done.error().message());
    paused_until_ = now() + pause_after_failure;
  }
  return done && log_.segment_count() > 1;
}

fs::result<void> journal::continue_compaction() {
  if (log_.segment_count() == 1) {
    next_partition_ = 0;
    written_since_copy_ = 0;
    return log_.start_segment();
  }
  if (next_partition_ == partition_count) return log_.drop_old_segments();

  // More than was written since the last piece, or a busy server's compaction would never end.
  const std::size_t quota = std::max(copied_at_once, 2 * std::exchange(written_since_copy_, 0));
  std::string record;
  std::size_t copied = 0;
  const auto flush = [&] {
    copied += record.size();
    return record.empty() ? fs::result<void>() : log_.append(std::exchange(record, {}));
  };
  unsigned partition = next_partition_;
  for (; partition < partition_count && copied + record.size() < quota; ++partition) {
    const auto keys = shards_.call(partition % shards_.size(),
                                   [&](const shard& own) { return own.snapshot(partition); });
    for (const auto& [key, content] : keys) {
      encode({change::kind::put, key, content.expires_at, content.data.view()}, record);
      if (record.size() < 4 * copied_at_once) continue;
      if (auto flushed = flush(); !flushed) return flushed;
      next_partition_ = partition;
    }
  }
  auto flushed = flush();
  if (flushed) next_partition_ = partition;
  return flushed;
}

}  // namespace weft::kv
