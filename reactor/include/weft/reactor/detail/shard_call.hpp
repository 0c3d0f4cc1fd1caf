// The parts of `sharded<T>` that are not templates.
#pragma once

#include <weft/core/detail/function_ref.hpp>

#include <cstdint>
#include <optional>
#include <span>

namespace weft::detail {

/// Runs `work`, which must not throw, in shard context on `core`, and returns when it has run.
/// Throws `std::out_of_range` if there is no such core.
void call_on_core(unsigned core, function_ref<void()> work);

/// Runs `work(core)` on each of `cores` at once, with one message each, and returns when all have
/// run. The cores must exist and be distinct. If any calls throw, the exception from the one that
/// is first in `cores` is rethrown.
void call_on_cores(std::span<const unsigned> cores, function_ref<void(unsigned)> work,
                   const char* operation = "sharded::call_all(), map_reduce() or call_batch()");

/// Checks the caller, and puts its next call behind the foreign pointers that it has dropped.
void begin_call_in_fiber() noexcept;

/// Runs `work(core)` in a shielded, pinned fiber on each core that is `wanted`, and waits for them.
/// It cannot fail: if there is no stack to be had, it waits for one.
void on_each_core_regardless(function_ref<bool(unsigned)> wanted,
                             function_ref<void(unsigned)> work) noexcept;

/// Identifies the present run of the caller's runtime. On a plain thread, it stops the program with
/// a message that names `operation`.
std::uint64_t current_cluster_id(const char* operation) noexcept;

/// The caller's core, if it belongs to the run that `cluster_id` identifies.
std::optional<unsigned> core_within(std::uint64_t cluster_id) noexcept;

/// The caller's core. From a mobile fiber, stops with a message that names `operation`.
unsigned pinned_core(const char* operation) noexcept;

/// Throws `std::out_of_range` if there is no such shard.
void require_shard(unsigned shard);

[[noreturn]] void refuse_missing_shard() noexcept;

}  // namespace weft::detail
