#include "kv/storage/recovery.hpp"

#include <weft/core/log.hpp>
#include "kv/keys/shard_work.hpp"

#include <algorithm>
#include <functional>
#include <new>
#include <stdexcept>
#include <vector>

namespace weft::kv {
namespace {

/// Gathers small records, so that each shard gets one message for many.
class replayer {
 public:
  explicit replayer(sharded<shard>& shards) : shards_(shards), work_(shards) {}

  /// Throws at once for a record of another format, so that the log is refused before it is
  /// touched.
  void add(std::string_view record) {
    if (record.size() > gathered_.capacity() - gathered_.size()) finish();
    const bool is_large = record.size() > gathered_.capacity();
    if (!is_large) {
      gathered_ += record;
      record = std::string_view(gathered_).substr(gathered_.size() - record.size());
    }
    record_reader reader(record);
    const record_stamp stamp = reader.stamp();
    latest = {std::max(latest.serial, stamp.serial), std::max(latest.time, stamp.time)};
    while (!reader.done()) {
      const change next = reader.next();
      if (next.what == change::kind::flush) {
        apply_changes();
        shards_.call_all([&](shard& own) { own.keys().flush(next.database); });
      } else {
        changes_.push_back(
            {key(next.database, next.key), next, static_cast<log_mark>(stamp.serial)});
        if (changes_.size() == changes_at_once) apply_changes();
      }
    }
    if (stamp.time != no_expiry) time_reached_ = stamp.time;
    if (is_large) finish();
  }

  void finish() {
    apply_changes();
    gathered_.clear();
    // A sweep reads every key, so there is one only for each quarter by which the keys have grown.
    if (memory_used() <= memory_after_sweep_ + memory_after_sweep_ / 4) return;
    shards_.call_all([this](shard& own) { own.keys().sweep_all(time_reached_); });
    memory_after_sweep_ = memory_used();
  }

  record_stamp latest;

 private:
  static constexpr std::size_t bytes_at_once = std::size_t{1} << 20;
  static constexpr std::size_t changes_at_once = 4096;

  struct logged_change {
    key subject;
    change made;
    log_mark mark;
    logged_change* next_on_shard = nullptr;
  };

  static void apply(keyspace& keys, const logged_change& each) {
    if (each.made.what == change::kind::put) {
      keys.put(each.subject, {.data = each.made.data, .expires_at = each.made.expires_at},
               each.mark);
    } else if (each.made.what == change::kind::erase) {
      keys.erase(each.subject);
    } else {
      keys.retime(each.subject, each.made.expires_at);
    }
    keys.settle(each.subject);
  }

  void apply_changes() {
    for (logged_change& each : changes_) work_.add(each);
    work_.run([](shard& own, unsigned /*number*/, logged_change* first) {
      own.for_each(first, [&own](const logged_change& each) { apply(own.keys(), each); });
    });
    work_.clear();
    changes_.clear();
  }

  std::int64_t memory_used() {
    return shards_.map_reduce([](shard& own) { return own.keys().sums().memory; }, std::int64_t{0},
                              std::plus());
  }

  static std::string with_capacity(std::size_t bytes) {
    std::string made;
    made.reserve(bytes);
    return made;
  }

  sharded<shard>& shards_;
  shard_work<logged_change> work_;
  std::string gathered_ = with_capacity(bytes_at_once);  // never moves, since `changes_` view it
  std::vector<logged_change> changes_;
  wall_time time_reached_ = no_expiry;
  std::int64_t memory_after_sweep_ = 0;
};

}  // namespace

fs::append_log recover(sharded<shard>& shards, const std::filesystem::path& folder,
                       record_stamp& latest) try {
  replayer replay(shards);
  auto opened = fs::append_log::open(folder, [&](std::string_view record) { replay.add(record); });
  if (opened.error() == std::errc::device_or_resource_busy) {
    throw std::runtime_error(fmt::format("{} is in use by another process", folder.native()));
  }
  if (opened.error() == errc::damaged || opened.error() == errc::unknown_format) {
    throw std::runtime_error(
        fmt::format("{}. Restore a backup, or see --salvage-to", opened.error().message()));
  }
  if (opened.value().bytes_cut() > 0) {
    log::warning("dropped the last {} bytes of the log: a crash cut that write short",
                 opened->bytes_cut());
  }
  replay.finish();
  latest = replay.latest;
  return std::move(*opened);
} catch (const std::bad_alloc&) {
  throw std::runtime_error(
      fmt::format("the keys in {} need more memory than this process may have", folder.native()));
}

}  // namespace weft::kv
