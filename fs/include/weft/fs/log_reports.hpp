// What `append_log::back_up` and `append_log::salvage` have done.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::fs {

struct backup_report {
  std::size_t segments = 0;
  std::uint64_t bytes = 0;  ///< The size of those segments.
};

struct salvage_report {
  struct loss {
    /// As in "data/0000000000000002.log, from offset 4096 to 8250: these bytes are damaged".
    [[nodiscard]] std::string message() const;

    std::string file;
    /// The offsets in that file, without `to` itself. They are equal if the extent is unknown.
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    std::string reason;
  };

  std::uint64_t records = 0;  ///< How many were kept.
  std::uint64_t bytes = 0;    ///< The size of those records.
  std::vector<loss> losses;   ///< In the order of the log. Empty if the log was whole.
};

}  // namespace weft::fs
