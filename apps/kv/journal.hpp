// The log behind the shards: recovery, durable writes and compaction.
#pragma once

#include <weft/fs/append_log.hpp>
#include <weft/reactor/sharded.hpp>
#include "operation.hpp"
#include "shard.hpp"

#include <filesystem>
#include <span>

namespace weft::kv {

/// For one fiber at a time. All shards share one log, so a write to several is one append and whole
/// after a crash, and one sync serves all cores.
class journal {
 public:
  /// Loads the folder's keys into `shards`. Throws if it cannot.
  journal(sharded<shard>& shards, const std::filesystem::path& folder,
          std::uint64_t smallest_compacted);

  /// Runs the operations in order, and makes their writes durable and then visible, all at once. If
  /// that fails, no write is visible, and their answers mean nothing.
  fs::result<void> write(std::span<operation* const> operations);

  /// Does a bounded piece of compaction, if any is due. True if there is more to do at once.
  bool compact_a_little();

  /// When `compact_a_little` should be called again, if nothing is written before.
  [[nodiscard]] time_point next_look() const noexcept;

  /// Whether a failed write may be in the log all the same.
  [[nodiscard]] bool broken() const noexcept { return log_.broken(); }

 private:
  static fs::append_log recover(sharded<shard>& shards, const std::filesystem::path& folder);

  [[nodiscard]] bool wasteful() const noexcept;
  fs::result<void> continue_compaction();

  sharded<shard>& shards_;
  fs::append_log log_;
  std::uint64_t smallest_compacted_;
  std::uint64_t live_bytes_ = 0;
  time_point live_bytes_read_at_;
  unsigned next_partition_ = 0;  // to be copied, while the log has old segments
  std::size_t written_since_copy_ = 0;
  time_point paused_until_;
};

}  // namespace weft::kv
