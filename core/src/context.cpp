#include <weft/core/detail/context.hpp>

#include "sanitizers.hpp"

#include <boost/context/detail/fcontext.hpp>

#include <cxxabi.h>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <string>

namespace weft::detail {
namespace {

namespace fcontext = boost::context::detail;

/// The Itanium C++ ABI's per-thread record: the exceptions being handled, and how many are in
/// flight. Each context keeps its own on its stack while it is switched out.
struct exception_state {
  void* caught = nullptr;
  unsigned int uncaught = 0;
};

bool has_shadow_stack() {
  std::ifstream status("/proc/thread-self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("x86_Thread_features:")) return line.find("shstk") != std::string::npos;
  }
  return false;
}

/// Always inline: ThreadSanitizer would book this function's return to the other context.
[[gnu::always_inline]] inline void announce_switch([[maybe_unused]] void** fake_stack,
                                                   [[maybe_unused]] const context& to) noexcept {
#ifdef WEFT_ASAN
  __sanitizer_start_switch_fiber(fake_stack, to.bottom, to.size);
#endif
#ifdef WEFT_TSAN
  __tsan_switch_to_fiber(to.sanitizer_fiber, 0);
#endif
}

}  // namespace

/// What a context does first, whenever it gets the thread.
struct context_arrival {
  static context_switcher& complete(fcontext::transfer_t transfer,
                                    [[maybe_unused]] void* fake_stack,
                                    const exception_state& exceptions) noexcept {
    auto& switcher = *static_cast<context_switcher*>(transfer.data);
    context& left = *switcher.leaving_;
    left.resume_point = transfer.fctx;
#ifdef WEFT_ASAN
    // This is also how the bounds of a thread's own stack become known.
    const void* bottom = nullptr;
    __sanitizer_finish_switch_fiber(fake_stack, &bottom, &left.size);
    left.bottom = static_cast<char*>(const_cast<void*>(bottom));
#endif
    std::memcpy(switcher.exception_state_, &exceptions, sizeof exceptions);
    return switcher;
  }

  static void first(fcontext::transfer_t transfer) noexcept {
    context_switcher& switcher = complete(transfer, nullptr, {});
    switcher.entry_(switcher);
  }
};

void context_switcher::adopt_thread([[maybe_unused]] context& current) {
  if (has_shadow_stack()) {
    throw std::runtime_error(
        "fibers cannot run with a hardware shadow stack: start the program with "
        "GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK");
  }
  exception_state_ = abi::__cxa_get_globals();
#ifdef WEFT_TSAN
  current.sanitizer_fiber = __tsan_get_current_fiber();
#endif
}

void context_switcher::prepare(context& fresh) noexcept {
  // Stacks are page-aligned, so without an offset their hot ends would share a few cache sets.
  constexpr std::uintptr_t golden_ratio = 0x9e3779b97f4a7c15;
  const std::size_t offset = (reinterpret_cast<std::uintptr_t>(&fresh) * golden_ratio >> 60) * 128;
  const std::size_t size = fresh.size - offset;
  fresh.resume_point = fcontext::make_fcontext(fresh.bottom + size, size, context_arrival::first);
#ifdef WEFT_TSAN
  fresh.sanitizer_fiber = __tsan_create_fiber(0);
#endif
}

context_switcher& context_switcher::jump(context& from, context& to) noexcept {
  exception_state exceptions;
  std::memcpy(static_cast<void*>(&exceptions), exception_state_, sizeof exceptions);
  leaving_ = &from;
  void* const target = to.resume_point;
  void* fake_stack = nullptr;
  announce_switch(&fake_stack, to);
  const fcontext::transfer_t transfer = fcontext::jump_fcontext(target, this);
  return context_arrival::complete(transfer, fake_stack, exceptions);
}

void context_switcher::jump_for_good(context& from, context& to) noexcept {
  leaving_ = &from;
  void* const target = to.resume_point;
  announce_switch(nullptr, to);
  fcontext::jump_fcontext(target, this);
  std::abort();
}

void context_switcher::retire(context& finished) noexcept {
  // The frames that never returned have left their red zones behind.
  char* const lowest_frame = static_cast<char*>(finished.resume_point);
  unpoison(lowest_frame, static_cast<std::size_t>(finished.bottom + finished.size - lowest_frame));
#ifdef WEFT_TSAN
  __tsan_destroy_fiber(finished.sanitizer_fiber);
#endif
}

}  // namespace weft::detail
