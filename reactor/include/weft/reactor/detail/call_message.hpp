// Work that one core sends to another, to be run in shard context.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/float_mode.hpp>
#include <weft/core/detail/function_ref.hpp>

namespace weft::detail {

class event_loop;
struct call_header;

/// Work for shard context. It lives on the stack of a caller that stays until it is woken, or, if
/// there is no caller, in something that the work itself frees.
struct call_message {  // NOLINT(cppcoreguidelines-pro-type-member-init): `work` has no default
  function_ref<void()> work;
  ticket caller;
  /// Set if this message is one part of a call to several shards, or not of the default group.
  call_header* header = nullptr;
  /// If set, the message is sent back to this loop, the caller's, which then wakes the caller. That
  /// keeps the fiber's record in one core's cache, but a thief cannot take such a reply. The push
  /// of the reply publishes the call's result.
  event_loop* reply_to = nullptr;
  call_message* next = nullptr;
  const void* earlier = nullptr;  ///< An earlier message, which the receiver only prefetches.

  /// The floating-point mode that the work left behind. It lies outside the cache line that moves
  /// between the cores, and the receiver writes it only if it differs from the loop's mode.
  float_mode mode{};
};

}  // namespace weft::detail
