// weft-kv's own command-line options.
#pragma once

#include <weft/reactor/command_line.hpp>
#include "kv/writer.hpp"

#include <cstdint>
#include <filesystem>
#include <optional>

namespace weft::kv {

struct options {
  /// Adds them to `line`, which fills them in when it is parsed.
  explicit options(command_line& line);

  /// Throws `std::invalid_argument` if some of them contradict each other.
  void check(const command_line& line) const;

  storage_options storage{.folder = "weft-kv-data"};
  bool memory_only = false;
  std::optional<std::int64_t> max_memory;
  unsigned timeout_seconds = 60;
  std::filesystem::path back_up_to;
  std::filesystem::path salvage_to;
};

}  // namespace weft::kv
