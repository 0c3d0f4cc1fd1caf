// Work that one core sends to another, to be run in shard context.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/float_mode.hpp>
#include <weft/core/detail/function_ref.hpp>

namespace weft::detail {

class event_loop;
struct call_group;

/// Work for shard context. It lives on the stack of a caller that stays until it is woken, or, if
/// there is no caller, in something that the work itself frees.
struct call_message {  // NOLINT(cppcoreguidelines-pro-type-member-init): `work` has no default
  function_ref<void()> work;
  ticket caller;
  /// It is set for a part of a call to several shards.
  call_group* group = nullptr;
  /// If set, the message goes back to the caller's core, which wakes it. That keeps the fiber's
  /// record in one cache, but a thief could not take the reply. That push releases the call's
  /// result.
  event_loop* reply_to = nullptr;
  call_message* next = nullptr;
  const void* earlier = nullptr;  ///< Only ever prefetched.

  /// The floating-point mode that the work left. This lies past the cache line that travels, and is
  /// only written if that mode is not the loop's.
  float_mode mode{};
};

}  // namespace weft::detail
