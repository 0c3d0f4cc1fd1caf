// CRC-32C, the checksum of the log's files.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft::fs::detail {

/// Uses the processor's instruction on x86-64 and aarch64, if this processor has it.
std::uint32_t crc32c(std::string_view bytes) noexcept;

/// Gives the same sum on any processor, more slowly.
std::uint32_t crc32c_by_table(std::string_view bytes) noexcept;

}  // namespace weft::fs::detail
