// Writes that lie beside a keyspace, where no reader sees them, until they are committed.
//
// Whatever can fail, fails while they are staged: long data goes into its blob then, and the
// partitions promise their room. So a commit always happens whole.
#pragma once

#include "kv/keys/keyspace.hpp"

#include <array>
#include <optional>
#include <vector>

namespace weft::kv {

/// Nothing else may change the keyspace while any write is staged. After a member has thrown, only
/// `discard` may be called.
class staged_writes {
 public:
  /// What one key will be. Its name is borrowed until the commit.
  struct write {
    [[nodiscard]] content held() const noexcept { return {data.view(), data.shared(), expires_at}; }

    key subject;
    value data{};
    wall_time expires_at = no_expiry;
    bool exists = false;
    bool data_changed = false;
    /// It counts only if its database has not been flushed since.
    std::uint32_t flushes_before = 0;
  };

  explicit staged_writes(keyspace& base) noexcept : base_(base) {}

  // These see the keyspace with the staged writes on top, keys that have expired included.

  [[nodiscard]] std::optional<content> find(const key& wanted) const noexcept;
  [[nodiscard]] std::int64_t key_count(std::uint8_t number) const noexcept;
  [[nodiscard]] std::int64_t expiring_count(std::uint8_t number) const noexcept;

  /// The stored keys that lie under the writes: none, once the database has been flushed.
  [[nodiscard]] const database& under(std::uint8_t number) const noexcept;

  void put(const key& named, const content& held);
  void erase(const key& named);
  void retime(const key& named, const content& present, wall_time expires_at);
  void flush(std::uint8_t number) noexcept;

  /// Whether the commit will change that key.
  [[nodiscard]] bool affects(const key& named) const noexcept;

  /// Calls `visit(write)` for each write that the commit will make, after the flushes.
  void for_each(const auto& visit) const {
    for (const write& each : writes_) {
      if (counts(each)) visit(each);
    }
  }

  [[nodiscard]] bool flushed(std::uint8_t number) const noexcept {
    return databases_[number].flushes > 0;
  }

  void commit(log_mark mark) noexcept;
  void discard() noexcept;

 private:
  struct staged_database {
    std::uint32_t flushes = 0;
    database replacement;
    std::int64_t more_keys = 0;
    std::int64_t more_expiring = 0;
  };

  [[nodiscard]] bool counts(const write& each) const noexcept {
    return each.flushes_before == databases_[each.subject.database].flushes;
  }

  [[nodiscard]] std::size_t locate(const key& wanted) const noexcept;
  [[nodiscard]] const write* find_write(const key& wanted) const noexcept;
  write& change(const key& named, const entry* stored, bool exists, wall_time expires_at);
  void grow_index();

  keyspace& base_;
  std::vector<write> writes_;
  /// A hash table with linear probing. Each slot has one more than an index into `writes_`, or 0.
  std::vector<std::uint32_t> index_;
  std::array<staged_database, database_count> databases_;
};

}  // namespace weft::kv
