#include "core/src/observe/backtrace.hpp"

#include <unwind.h>
#include <algorithm>
#include <csetjmp>

namespace weft::detail {
namespace {

/// Initial-exec, so that it is safe in a signal handler.
[[gnu::tls_model("initial-exec")]] __thread sigjmp_buf* way_out_of_unwinder = nullptr;

}  // namespace

void backtrace::prepare() noexcept {
  backtrace().take();
}

[[gnu::noinline]] void backtrace::take() noexcept {
  // Not backtrace(3), whose first call loads a library, and so waits for any fiber in `dlopen`.
  const auto add_frame = [](_Unwind_Context* frame, void* self) {
    auto& trace = *static_cast<backtrace*>(self);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    trace.frames_[trace.depth_++] = reinterpret_cast<const void*>(::_Unwind_GetIP(frame));
    return trace.depth_ < trace.frames_.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  depth_ = 0;
  // If this is set, a signal has interrupted another backtrace, and the unwinder may hold its lock.
  if (way_out_of_unwinder != nullptr) return;
  sigjmp_buf way_out;
  if (sigsetjmp(way_out, 1) == 0) {
    way_out_of_unwinder = &way_out;
    ::_Unwind_Backtrace(add_frame, this);
  }
  way_out_of_unwinder = nullptr;
}

call_stack backtrace::calls(std::size_t skipped) const {
  const auto* const first = frames_.data() + std::min(depth_, skipped + 1);  // one is `take`'s own
  call_stack outer(first, frames_.data() + depth_);
  return outer;
}

void backtrace::abandon() noexcept {
  if (way_out_of_unwinder != nullptr) siglongjmp(*way_out_of_unwinder, 1);
}

}  // namespace weft::detail
