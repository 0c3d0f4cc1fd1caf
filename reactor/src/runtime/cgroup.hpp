// The limits that this process's cgroups and their ancestors set, in version 2 or 1. Each function
// gives the tightest. `root` is put before /proc and /sys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weft::detail {

/// In CPUs.
std::optional<double> cpu_quota(const std::string& root = {});

/// In bytes.
std::optional<std::uint64_t> memory_quota(const std::string& root = {});

}  // namespace weft::detail
