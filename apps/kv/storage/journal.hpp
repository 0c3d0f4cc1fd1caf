// The log behind the shards: recovery, durable writes and compaction.
#pragma once

#include <weft/fs/append_log.hpp>
#include <weft/reactor/sharded.hpp>
#include "operation.hpp"
#include "shard.hpp"

#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace weft::kv {

/// For one fiber at a time. All shards share one log, so a write to several is one append and whole
/// after a crash, and one sync serves all cores.
class journal {
 public:
  /// Loads the folder's keys into `shards`. Throws if it cannot.
  journal(sharded<shard>& shards, const std::filesystem::path& folder, std::uint64_t segment_size);

  /// Runs the operations in order, and makes their writes durable and then visible, all at once. If
  /// that fails, no write is visible, and their answers mean nothing.
  fs::result<void> write(std::span<operation* const> operations);

  /// Frees a segment and starts one, as far as either is due.
  void compact_a_little();

  /// When that should be done again, if nothing is written before.
  [[nodiscard]] time_point next_compaction() const noexcept;

  /// Whether a failed write may be in the log all the same.
  [[nodiscard]] bool broken() const noexcept { return log_.broken(); }

 private:
  /// A `put` in the oldest segment.
  struct old_put {
    std::string key;
    serial_number serial;
    std::optional<entry> current;
  };

  fs::append_log recover(const std::filesystem::path& folder);
  [[nodiscard]] unsigned shard_for(std::string_view key) const noexcept;
  [[nodiscard]] bool wasteful() const noexcept;
  fs::result<void> compact();
  fs::result<void> free_oldest_segment();
  fs::result<void> copy_forward(std::span<old_put> puts);

  sharded<shard>& shards_;
  serial_number last_serial_ = 0;
  fs::append_log log_;
  std::uint64_t segment_size_;
  std::uint64_t live_bytes_ = 0;
  time_point live_bytes_read_at_;
  time_point paused_until_;
  bool short_of_space_ = false;
};

}  // namespace weft::kv
