// Changes to keys, as they are written to the log. docs/kv.md has the format.
#pragma once

#include "kv/keys/wall_time.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::kv {

/// Each says what the key is now, not what was done to it, so applying one twice does no harm.
struct change {
  enum class kind : std::uint8_t { put = 1, erase = 2, retime = 3, flush = 4 };

  kind what{};
  std::uint8_t database = 0;
  std::string_view key{};            ///< For all but `flush`.
  wall_time expires_at = no_expiry;  ///< For `put` and `retime`.
  std::string_view data{};           ///< For `put`.
};

/// What a record begins with.
struct record_stamp {
  /// By this, compaction tells a key's present `put` from older ones.
  std::uint64_t serial = 0;
  /// No later record gives a new expiry to a key that had expired by this time. So recovery can
  /// drop such keys as it goes, and needs no more memory than they took when they were written.
  wall_time time = no_expiry;
};

/// `record` may be empty, and then gets its version and `stamp` first.
void encode(const change& next, record_stamp stamp, std::string& record);

/// At most how many bytes a change takes beside its key and data, and a record beside its changes.
inline constexpr std::size_t change_overhead = 17;
inline constexpr std::size_t record_overhead = 17;

class record_reader {
 public:
  /// These throw `std::runtime_error` for a record that this version cannot read.
  explicit record_reader(std::string_view record);
  change next();

  [[nodiscard]] record_stamp stamp() const noexcept { return stamp_; }
  [[nodiscard]] bool done() const noexcept { return rest_.empty(); }

 private:
  std::string_view take(std::size_t size);
  template <class T>
  T take_number();

  std::string_view rest_;
  record_stamp stamp_;
};

}  // namespace weft::kv
