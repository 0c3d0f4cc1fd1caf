// This includes the library's real headers, with macros that put Relacy's types into them. All that
// a header itself includes comes before the macro, so that nothing else is changed.
#pragma once

#include <weft/core/detail/intrusive_queue.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/reactor/detail/partition_table.hpp>
#include "core/src/support/prefetch.hpp"
#include "test/weak_memory/checked_atomic.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace std {
using weak_memory::checked_atomic;
}

#define atomic checked_atomic
#include <weft/core/detail/fiber_state.hpp>
#include "core/src/fiber/shard_lease.hpp"
#include "core/src/support/inbox.hpp"
#include "reactor/src/loop/sleep_flag.hpp"
#include "reactor/src/partition/partition_lease.hpp"
#include "steal/src/steal_queue.hpp"
#undef atomic

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/float_mode.hpp>
#include <weft/core/detail/function_ref.hpp>

// The links of messages and batches are plain pointers that pass between threads. This macro turns
// the declaration `T* next = nullptr;` into an unused pointer and a link that Relacy watches.
#define next     \
  unused_link{}; \
  weak_memory::plain<decltype(unused_link)> next
#include <weft/reactor/detail/call_message.hpp>
#include "reactor/src/loop/message_batches.hpp"
#undef next

namespace weak_memory {

inline constexpr std::array<std::string_view, 7> checked_headers{
    "core/include/weft/core/detail/fiber_state.hpp",
    "core/src/support/inbox.hpp",
    "reactor/src/loop/sleep_flag.hpp",
    "reactor/src/loop/message_batches.hpp",
    "core/src/fiber/shard_lease.hpp",
    "reactor/src/partition/partition_lease.hpp",
    "steal/src/steal_queue.hpp"};

}  // namespace weak_memory
