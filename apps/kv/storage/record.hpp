// Changes to keys, as they are written to the log. docs/programs.md has the format.
#pragma once

#include "operation.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::kv {

/// Each says what the key is now, not what was done to it, so applying one twice does no harm.
struct change {
  enum class kind : std::uint8_t { put = 1, erase = 2, retime = 3 };

  kind what{};
  std::string_view key;
  wall_time expires_at = no_expiry;  ///< For `put` and `retime`.
  std::string_view data;             ///< For `put`.
};

/// Each record has a serial number, by which compaction tells a key's present `put` from older
/// ones.
using serial_number = std::uint64_t;

/// `record` may be empty, and then gets its version and `serial` first.
void encode(const change& next, serial_number serial, std::string& record);

/// At most how many bytes a change takes beside its key and data.
inline constexpr std::size_t change_overhead = 17;

class record_reader {
 public:
  /// These throw `std::runtime_error` for a record that this version cannot read.
  explicit record_reader(std::string_view record);
  change next();

  [[nodiscard]] serial_number serial() const noexcept { return serial_; }
  [[nodiscard]] bool done() const noexcept { return rest_.empty(); }

 private:
  std::string_view take(std::size_t size);
  template <class T>
  T take_number();

  std::string_view rest_;
  serial_number serial_ = 0;
};

}  // namespace weft::kv
