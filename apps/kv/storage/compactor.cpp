#include "kv/storage/compactor.hpp"

#include <weft/core/log.hpp>

#include <algorithm>
#include <memory_resource>
#include <new>
#include <numeric>

namespace weft::kv {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t compacted_per_byte_written = 8;

/// Keys that expire make a log wasteful without any write.
constexpr duration look_period = 60s;
constexpr duration pause_after_failure = 1s;

}  // namespace

compactor::compactor(sharded<shard>& shards, journal& disk)
    : shards_(shards), disk_(disk), live_bytes_(shards.size()) {
  measure_live_data();
}

void compactor::note_live_data(unsigned number, const tally& sums) noexcept {
  live_bytes_[number] =
      static_cast<std::uint64_t>(sums.bytes + sums.keys * std::int64_t{change_overhead});
}

void compactor::measure_live_data() {
  shards_.call_all([this](shard& own) { note_live_data(this_core(), own.keys().sums()); });
  measured_at_ = now();
}

bool compactor::wastes_more_than(std::uint64_t quarters) const noexcept {
  // Some waste is always let be. It is more than the framing that copies take, so they cannot go
  // round for ever.
  const std::uint64_t least = disk_.short_of_space()
                                  ? std::min(disk_.segment_size(), disk_reserve::unit)
                                  : disk_.segment_size();
  const std::uint64_t live = std::reduce(live_bytes_.begin(), live_bytes_.end());
  return disk_.log().size_on_disk() > live + std::max(live / 4 * quarters, least);
}

bool compactor::over_bound() const noexcept {
  return wastes_more_than(disk_.short_of_space() ? 1 : 4);
}

time_point compactor::next_turn() const noexcept {
  if (disk_.log().broken()) return never;
  if (over_bound()) return paused_until_;
  if (disk_.log().size_on_disk() <= disk_.segment_size()) return never;
  return std::max(measured_at_ + look_period, paused_until_);
}

void compactor::keep_pace(std::uint64_t written) noexcept {
  if (disk_.log().broken() || now() < paused_until_) return;
  const auto pause = [this](std::string_view cause) {
    const bool is_news = now() >= paused_until_ + 10 * pause_after_failure;
    if (is_news) log::warning("compaction must wait: {}", cause);
    paused_until_ = now() + pause_after_failure;
  };
  try {
    // What the writer notes misses keys that have expired on other shards.
    if (now() >= measured_at_ + 1s) measure_live_data();
    if (const auto done = compact(written); !done) pause(done.error().message());
  } catch (const std::bad_alloc&) {
    pause("there is not enough memory");
  }
}

fs::result<void> compactor::compact(std::uint64_t written) {
  fs::result<void> done;

  // On a full disk, deletes are eating the reserve. One pass over the log frees all that they have
  // made dead, and it must be made while there is still room to copy a segment.
  written_on_full_disk_ = disk_.short_of_space() ? written_on_full_disk_ + written : 0;
  if (written_on_full_disk_ > disk_.spare_reserve()) {
    written_on_full_disk_ = 0;
    for (auto left = disk_.log().segment_count(); done && left > 0 && disk_.short_of_space();
         --left) {
      done = free_oldest_segment();
    }
    return done;
  }

  debt_ += compacted_per_byte_written * static_cast<std::int64_t>(written);
  if (over_bound()) done = free_oldest_segment();
  while (done && debt_ > 0 && wastes_more_than(3)) done = free_oldest_segment();
  if (!wastes_more_than(3)) debt_ = 0;
  return done;
}

fs::result<void> compactor::free_oldest_segment() {
  std::pmr::monotonic_buffer_resource names;
  std::vector<old_put> puts;
  auto done = disk_.read_oldest_segment([&](std::string_view record) {
    for (record_reader reader(record); !reader.done();) {
      const change logged = reader.next();
      if (logged.what != change::kind::put) continue;
      char* const name = static_cast<char*>(names.allocate(logged.key.size() + 1, 1));
      puts.push_back(
          {.subject = key(logged.database, {name, logged.key.copy(name, logged.key.size())}),
           .size = logged.key.size() + logged.data.size(),
           .mark = static_cast<log_mark>(reader.stamp().serial)});
    }
    maybe_yield();
  });

  constexpr std::size_t bytes_in_one_append = std::size_t{4} << 20;
  for (std::span<old_put> rest = puts; done && !rest.empty();) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < rest.size() && bytes < bytes_in_one_append; ++count) {
      bytes += rest[count].size;
    }
    done = copy_forward(rest.first(count));
    rest = rest.subspan(count);
  }
  if (!done) return done;
  const auto freed = disk_.drop_oldest_segment();
  if (!freed) return freed.error();
  debt_ -= static_cast<std::int64_t>(*freed);
  return {};
}

/// Calls `visit(keyspace, shard's number, put)`, in messages that do not keep a core for long.
void compactor::visit_on_shards(std::span<old_put> puts, const auto& visit) {
  constexpr std::size_t keys_at_once = 4096;
  shard_work<old_put> work(shards_);
  while (!puts.empty()) {
    const auto some = puts.first(std::min(puts.size(), keys_at_once));
    puts = puts.subspan(some.size());
    for (old_put& each : some) work.add(each);
    work.run([&visit](shard& own, unsigned number, old_put* first) {
      own.for_each(first, [&](old_put& each) { visit(own.keys(), number, each); });
    });
    work.clear();
  }
}

fs::result<void> compactor::copy_forward(std::span<old_put> puts) {
  const record_stamp stamp = disk_.next_stamp(no_expiry);
  std::vector<std::string> records(shards_.size());
  visit_on_shards(puts, [&](const keyspace& keys, unsigned number, old_put& each) {
    const entry* const present = keys.at(each.subject.database).find(each.subject);
    each.copied = present != nullptr && present->mark == each.mark;
    if (!each.copied) return;
    encode({change::kind::put, each.subject.database, each.subject.name, present->expires_at,
            present->held().data},
           stamp, records[number]);
  });
  if (const auto appended = disk_.append(records, false); !appended) return appended.error();

  const auto stale = std::ranges::remove(puts, false, &old_put::copied);
  visit_on_shards(puts.first(puts.size() - stale.size()),
                  [stamp](keyspace& keys, unsigned /*number*/, const old_put& each) {
                    entry* const present = keys.at(each.subject.database).find(each.subject);
                    if (present != nullptr) present->mark = static_cast<log_mark>(stamp.serial);
                  });
  return {};
}

}  // namespace weft::kv
