// The one fiber that makes all writes which must be synced, or must happen all or not at all.
//
// It takes every batch that has queued up meanwhile as one group. It stages the group on the
// shards, appends it to the log if there is one, and commits it. If memory or the disk fails, it
// discards the whole group, and tries again without the commands that need the most.
//
// Without a log, other writes do not come here, and must not fall between a group's staging and its
// commit. So there the writer stages on every shard, and a shard that is staging postpones them.
// Its messages and theirs reach all shards in one order, so a batch is postponed by all of its
// shards or by none. It then comes here.
//
// A batch belongs to the writer, and through its messages to the shards, from `write` until `done`.
#pragma once

#include <weft/core/channel.hpp>
#include <weft/core/event.hpp>
#include "kv/keys/shard_work.hpp"
#include "kv/keys/watch_set.hpp"
#include "kv/storage/compactor.hpp"
#include "kv/storage/journal.hpp"

#include <atomic>
#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace weft::kv {

inline constexpr std::string_view out_of_memory =
    "OOM command not allowed when used memory > 'maxmemory'.";

inline constexpr std::string_view allocation_failed = "OOM the server could not allocate memory";

/// The operations of some commands from one client.
struct batch {
  std::span<operation> operations;
  /// Whether it has a command that writes several keys, and could run out of memory halfway.
  bool indivisible = false;
  /// If any of these keys has changed, nothing is done, and the batch is `aborted`.
  const watch_set* guard = nullptr;

  bool aborted = false;
  std::string_view refusal{};  ///< The error for operations that are `refused`. It lasts.
};

struct storage_options {
  std::filesystem::path folder;
  /// Of the log's files, each of which is compacted in one step.
  std::uint64_t segment_size = std::uint64_t{4} << 20;
};

class writer {
 public:
  /// Loads the keys, if there is storage. Throws if it cannot.
  writer(sharded<shard>& shards, const std::optional<storage_options>& storage);
  writer(const writer&) = delete;
  writer& operator=(const writer&) = delete;
  ~writer();

  /// For any fiber. Returns once the batch's writes are synced and visible, or refused.
  void write(batch& work);

  /// For any fiber: whether the disk refused the last write that stores a value.
  [[nodiscard]] bool failing() const noexcept { return failing_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool durable() const noexcept { return disk_.has_value(); }

 private:
  struct request {
    batch& work;
    event done{};
    request* next = nullptr;
  };

  struct storage_parts {
    storage_parts(sharded<shard>& shards, const storage_options& options)
        : log(shards, options.folder, options.segment_size), compaction(shards, log) {}

    journal log;
    compactor compaction;
  };

  void serve(const receiver<request*>& requests) noexcept;
  void gather(request& first, const receiver<request*>& others) const noexcept;
  std::uint64_t write_group(request& first) noexcept;
  fs::result<std::uint64_t> attempt(request& first) noexcept;
  fs::result<std::uint64_t> stage_and_append(request& first, record_stamp stamp);
  void note_recovery() noexcept;
  void stage(record_stamp stamp, bool is_last);
  void finish(std::optional<log_mark> commit) noexcept;
  std::string_view refusal_for(const fs::error& failure, bool in_doubt) noexcept;

  sharded<shard>& shards_;
  std::optional<storage_parts> disk_;
  shard_work<operation> work_;
  std::vector<std::string> records_;  // each shard's
  std::set<std::string> refusals_;    // every text so far: one for each kind of failure
  time_point quiet_until_;
  bool failure_logged_ = false;
  std::atomic<bool> failing_{false};
  sender<request*> requests_;
  event ended_;
};

}  // namespace weft::kv
