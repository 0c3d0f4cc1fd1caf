// The memory of the process as a whole.
#pragma once

#include <cstdint>
#include <optional>

namespace weft::kv {

/// Sets malloc up so that it can give memory back. It must be called before any thread is started.
void configure_allocator() noexcept;

/// How much more the limits on address space and on data let this process map.
std::optional<std::int64_t> available_address_space();

/// The least of that and of what the cgroup lets it use.
std::optional<std::int64_t> available_memory();

std::int64_t resident_memory();

}  // namespace weft::kv
