// The untyped half of `sharded<T>`.
#pragma once

#include <weft/core/detail/function_ref.hpp>

namespace weft::detail {

/// Runs `work`, which must not throw, in shard context on `core`, and returns when it has run.
/// Throws `std::out_of_range` if there is no such core.
void call_on_core(unsigned core, function_ref<void()> work);

/// The caller's core. From a mobile fiber, stops with a message that names `operation`.
unsigned pinned_core(const char* operation) noexcept;

[[noreturn]] void refuse_missing_shard() noexcept;

}  // namespace weft::detail
