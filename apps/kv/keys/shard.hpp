// What one core does with operations.
//
// Without a log, `run` applies them to the table. With one, writes are `stage`d beside it, where
// only later staged operations see them, and are committed once the log has synced them. So a read
// never sees what a crash could take back, and a write that the disk refuses leaves no trace.
#pragma once

#include "operation.hpp"
#include "record.hpp"
#include "table.hpp"

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

namespace weft::kv {

class shard {
 public:
  void prefetch(std::span<operation> coming, unsigned own) const noexcept {
    table_.prefetch(coming, own);
  }
  void run(operation& request, wall_time now);
  void stage(operation& request, wall_time now);

  /// Empty if nothing is staged.
  [[nodiscard]] std::string staged_record(serial_number serial) const;
  void commit(serial_number serial);
  void discard();

  /// Applies a change from the log. After the last, `open` lets keys expire.
  void replay(const change& logged, serial_number serial);
  void open();

  /// For compaction: the key's entry, if that record has its present data.
  [[nodiscard]] std::optional<entry> still_in(std::string_view key, serial_number serial) const;
  void moved_to(std::string_view key, serial_number serial);

  [[nodiscard]] std::uint64_t live_bytes() const noexcept { return table_.live_bytes(); }

 private:
  struct staged_key {
    std::optional<entry> content;
    bool data_changed = false;
  };

  struct key_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  class direct_view;
  class staged_view;

  template <class View>
  static void perform(operation& request, wall_time now, View keys);

  void advance_clock(wall_time now) noexcept;

  table table_;
  wall_time clock_ = 0;
  std::unordered_map<std::string, staged_key, key_hash, std::equal_to<>> staged_;
  wall_time staged_at_ = no_expiry;
  std::int64_t staged_growth_ = 0;
};

}  // namespace weft::kv
