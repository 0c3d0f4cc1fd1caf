// Compaction frees the oldest segment whenever the log is twice the size of the live data: the keys
// whose present data is in that segment are appended again, and it is dropped. Its erases and new
// expiries can go with it, since nothing older is left for them to act on. So compaction needs room
// for one segment only, and a crash or a restart at any moment loses no progress.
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

/// These bound how long one message keeps a shard's core, and the size of a copy's record.
constexpr std::size_t bytes_at_once = std::size_t{1} << 20;
constexpr std::size_t keys_at_once = 4096;

/// Keys that expire make a log wasteful without any write.
constexpr duration look_period = 60s;
constexpr duration pause_after_failure = 1s;

std::uint64_t count_live_bytes(sharded<shard>& shards) {
  return shards.map_reduce(std::mem_fn(&shard::live_bytes), std::uint64_t{0}, std::plus());
}

}  // namespace

unsigned journal::shard_for(std::string_view key) const noexcept {
  return partition_of(key) % shards_.size();
}

fs::append_log journal::recover(const std::filesystem::path& folder) {
  // Records are gathered, so that each shard gets one message for many.
  std::vector<std::string> records;
  std::size_t gathered = 0;
  const auto replay_gathered = [&] {
    std::vector<std::pair<change, serial_number>> changes;
    for (const std::string& record : records) {
      for (record_reader reader(record); !reader.done();)
        changes.emplace_back(reader.next(), reader.serial());
    }
    shards_.call_batch(
        changes, [this](const auto& each) { return shard_for(each.first.key); },
        [](shard& own, const auto& each) { own.replay(each.first, each.second); });
    records.clear();
    gathered = 0;
  };
  auto opened = fs::append_log::open(folder, [&](std::string_view record) {
    // Read now, so that a record of another format is refused before the log is touched.
    last_serial_ = std::max(last_serial_, record_reader(record).serial());
    gathered += records.emplace_back(record).size();
    if (gathered >= bytes_at_once) replay_gathered();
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
                 std::uint64_t segment_size)
    : shards_(shards), log_(recover(folder)), segment_size_(segment_size) {}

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
  const serial_number serial = ++last_serial_;
  shards_.call_batch(steps, shard_of_step, [&](shard& own, const step& each) {
    if (each.request != nullptr) {
      own.stage(*each.request, now);
    } else {
      records[each.shard] = own.staged_record(serial);
    }
  });

  std::vector<std::string_view> changed;
  for (const std::string& record : records) {
    if (!record.empty()) changed.emplace_back(record);
  }
  if (changed.empty()) return {};
  auto appended = log_.append(changed);
  short_of_space_ = !appended;

  std::atomic<std::uint64_t> growth{0};  // wraps around for a shard that shrinks
  shards_.call_batch(last_steps, shard_of_step, [&](shard& own, const step& /*last*/) {
    const std::uint64_t before = own.live_bytes();
    if (appended) {
      own.commit(serial);
    } else {
      own.discard();
    }
    growth.fetch_add(own.live_bytes() - before, std::memory_order_relaxed);
  });
  live_bytes_ += growth.load(std::memory_order_relaxed);
  return appended;
}

bool journal::wasteful() const noexcept {
  // On a full disk, less waste is worth the work. What is tolerated must be more than the framing
  // that copies take, or they would go round for ever.
  const std::uint64_t tolerated = short_of_space_ ? live_bytes_ / 4 : live_bytes_;
  return log_.size_on_disk() > live_bytes_ + std::max(tolerated, segment_size_);
}

time_point journal::next_compaction() const noexcept {
  if (log_.broken()) return never;
  if (wasteful()) return paused_until_;
  return log_.size_on_disk() > segment_size_ ? live_bytes_read_at_ + look_period : never;
}

void journal::compact_a_little() {
  // The running figure misses keys that have expired, so now and then it is read afresh.
  if (now() >= live_bytes_read_at_ + 1s) {
    live_bytes_ = count_live_bytes(shards_);
    live_bytes_read_at_ = now();
  }
  if (log_.broken() || now() < paused_until_) return;
  if (const auto done = compact(); !done) {
    const bool is_news = now() >= paused_until_ + 10 * pause_after_failure;
    if (is_news) log::warning("compaction must wait: {}", done.error().message());
    paused_until_ = now() + pause_after_failure;
  }
}

fs::result<void> journal::compact() {
  // Freeing comes first, since it may make the room for the new segment.
  fs::result<void> done;
  if (wasteful()) done = free_oldest_segment();
  if (done && log_.newest_segment_size() >= segment_size_) done = log_.start_segment();
  return done;
}

fs::result<void> journal::free_oldest_segment() {
  std::vector<old_put> puts;
  auto done = log_.read_oldest_segment([&](std::string_view record) {
    for (record_reader reader(record); !reader.done();) {
      const change logged = reader.next();
      if (logged.what == change::kind::put)
        puts.push_back({std::string(logged.key), reader.serial(), {}});
    }
    maybe_yield();
  });
  for (std::span<old_put> rest = puts; done && !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), keys_at_once));
    done = copy_forward(some);
    rest = rest.subspan(some.size());
  }
  return done ? log_.drop_oldest_segment() : done;
}

fs::result<void> journal::copy_forward(std::span<old_put> puts) {
  const auto shard_of_put = [this](const old_put& each) { return shard_for(each.key); };
  shards_.call_batch(puts, shard_of_put, [](const shard& own, old_put& each) {
    each.current = own.still_in(each.key, each.serial);
  });
  while (!puts.empty()) {
    const serial_number serial = ++last_serial_;
    std::string record;
    std::size_t count = 0;
    for (; count < puts.size() && record.size() < bytes_at_once; ++count) {
      if (const std::optional<entry>& current = puts[count].current) {
        encode({change::kind::put, puts[count].key, current->expires_at, current->data.view()},
               serial, record);
      }
    }
    if (record.empty()) break;
    if (auto appended = log_.append(record); !appended) return appended;
    shards_.call_batch(puts.first(count), shard_of_put, [serial](shard& own, const old_put& each) {
      if (each.current) own.moved_to(each.key, serial);
    });
    puts = puts.subspan(count);
  }
  return {};
}

}  // namespace weft::kv
