#include "kv/storage/compactor.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/log.hpp>

#include <algorithm>
#include <memory_resource>
#include <mutex>
#include <new>
#include <numeric>

namespace weft::kv {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t compacted_per_byte_written = 8;

// These are sixteenths of the live data that the log may waste.
constexpr std::uint64_t waste_for_background = 11;
constexpr std::uint64_t waste_for_writer = 12;
constexpr std::uint64_t most_waste = 16;
constexpr std::uint64_t most_waste_on_full_disk = 4;

/// Keys that expire make a log wasteful without any write.
constexpr duration look_period = 2s;
constexpr duration pause_after_failure = 1s;

}  // namespace

compactor::compactor(sharded<shard>& shards, journal& disk)
    : shards_(shards), disk_(disk), live_bytes_(shards.size()) {
  measure_live_data();
  background_ = spawn({.mobility = mobile, .name = "compactor", .group = background_group},
                      [this] { work_in_background(); });
}

void compactor::note_live_data(unsigned number, const tally& sums) noexcept {
  live_bytes_[number] =
      static_cast<std::uint64_t>(sums.bytes + sums.keys * std::int64_t{change_overhead});
}

void compactor::measure_live_data() {
  shards_.call_all([this](shard& own) { note_live_data(this_core(), own.keys().sums()); });
  measured_at_ = now();
}

bool compactor::wastes_more_than(std::uint64_t sixteenths) const noexcept {
  // Some waste is always let be. It is more than the framing that copies take, so they cannot go
  // round for ever.
  const std::uint64_t least = disk_.short_of_space()
                                  ? std::min(disk_.segment_size(), disk_reserve::unit)
                                  : disk_.segment_size();
  const std::uint64_t live = std::reduce(live_bytes_.begin(), live_bytes_.end());
  return disk_.log().size_on_disk() > live + std::max(live / 16 * sixteenths, least);
}

bool compactor::over_bound() const noexcept {
  return wastes_more_than(disk_.short_of_space() ? most_waste_on_full_disk : most_waste);
}

bool compactor::is_worthwhile() const noexcept {
  return over_bound() || wastes_more_than(waste_for_background);
}

bool compactor::is_paused() const noexcept {
  return disk_.log().broken() || now() < paused_until_;
}

/// The caller must not hold `log_turn`, and must not be cancelled.
void compactor::attempt(const auto& work) noexcept {
  const auto pause = [this](std::string_view cause) {
    const std::lock_guard held(log_turn);
    const bool is_news = now() >= paused_until_ + 10 * pause_after_failure;
    if (is_news) log::warning("compaction must wait: {}", cause);
    paused_until_ = now() + pause_after_failure;
  };
  try {
    if (const fs::result<void> done = work(); !done) pause(done.error().message());
  } catch (const std::bad_alloc&) {
    pause("there is not enough memory");
  }
}

void compactor::keep_pace(std::uint64_t written) noexcept {
  attempt(
      [&]() -> fs::result<void> { return note_write(written) ? catch_up() : fs::result<void>(); });
}

/// Returns whether the writer has to free segments itself.
bool compactor::note_write(std::uint64_t written) {
  const std::lock_guard held(log_turn);
  if (is_paused()) {
    has_work_.set();  // The background will try again when the pause is over.
    return false;
  }
  // What the writer notes misses keys that have expired on other shards.
  if (now() >= measured_at_ + 1s) measure_live_data();
  written_on_full_disk_ = disk_.short_of_space() ? written_on_full_disk_ + written : 0;
  debt_ = wastes_more_than(waste_for_writer)
              ? debt_ + compacted_per_byte_written * static_cast<std::int64_t>(written)
              : 0;
  if (is_worthwhile() || (!is_watching_ && disk_.log().size_on_disk() > disk_.segment_size()))
    has_work_.set();
  return debt_ > 0 || over_bound() || written_on_full_disk_ > disk_.spare_reserve();
}

/// With `freeing_`, the writer has the fields to itself.
fs::result<void> compactor::catch_up() {
  const std::lock_guard alone(freeing_);
  fs::result<void> done;
  if (is_paused()) return done;

  // On a full disk, deletes are eating the reserve. One pass over the log frees all that they have
  // made dead, and it must be made while there is still room to copy a segment.
  if (written_on_full_disk_ > disk_.spare_reserve()) {
    written_on_full_disk_ = 0;
    for (auto left = disk_.log().segment_count(); done && left > 0 && disk_.short_of_space();
         --left) {
      done = free_oldest_segment();
    }
    return done;
  }

  if (over_bound()) done = free_oldest_segment();
  while (done && debt_ > 0 && wastes_more_than(waste_for_writer)) done = free_oldest_segment();
  return done;
}

void compactor::work_in_background() {
  for (time_point next_look{}; check_cancelled();) {
    static_cast<void>(with_deadline(next_look, [this] { return has_work_.wait(); }));
    has_work_.reset();
    next_look = now() + pause_after_failure;
    try {
      if (!check_cancelled()) return;
      const shield to_the_end;
      const std::lock_guard alone(freeing_);
      attempt([&] { return use_spare_time(next_look); });
    } catch (const std::bad_alloc&) {  // There was none for the shield.
    }
  }
}

/// Frees at most one segment.
fs::result<void> compactor::use_spare_time(time_point& next_look) {
  {
    const std::lock_guard held(log_turn);
    if (is_paused()) {
      next_look = disk_.log().broken() ? never : paused_until_;
      return {};
    }
    if (now() >= measured_at_ + 1s) measure_live_data();
    is_watching_ = disk_.log().size_on_disk() > disk_.segment_size();
    if (!is_worthwhile()) {
      next_look = is_watching_ ? measured_at_ + look_period : never;
      return {};
    }
  }
  next_look = now();
  return free_oldest_segment();
}

fs::result<void> compactor::free_oldest_segment() {
  std::unique_lock held(log_turn);
  if (auto sealed = disk_.seal_oldest_segment(); !sealed) return sealed;
  held.unlock();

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
    const std::lock_guard for_one_append(log_turn);
    done = copy_forward(rest.first(count));
    rest = rest.subspan(count);
  }
  if (!done) return done;
  held.lock();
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
