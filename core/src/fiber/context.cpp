#include "core/src/fiber/context.hpp"

#include <weft/core/detail/float_mode.hpp>
#include "core/src/fiber/float_flags.hpp"
#include "core/src/support/sanitizers.hpp"

#include <boost/context/detail/fcontext.hpp>

#include <cxxabi.h>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>

namespace weft::detail {
namespace {

namespace fcontext = boost::context::detail;

/// The Itanium C++ ABI's per-thread record: the exceptions being handled, and how many are in
/// flight. Each context keeps its own on its stack while it is switched out.
struct exception_state {
  void* caught = nullptr;
  unsigned int uncaught = 0;
};

/// What belongs to a thread for the libraries, but to a context for us.
struct thread_state {
  exception_state exceptions;
  int error_number = 0;
  std::uint32_t float_flags = 0;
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

#if defined(__x86_64__) && defined(__GCC_HAVE_DWARF2_CFI_ASM) && !defined(WEFT_ASAN) && \
    !defined(WEFT_TSAN)
/// `jump_fcontext` ends with a jump, not a return. If it were called, the processor's record of
/// return addresses would be out by one from then on, and every return would be mispredicted. So
/// this pushes the address itself.
[[gnu::naked, gnu::noinline, gnu::no_stack_protector]] fcontext::transfer_t jump_uncalled(
    void* /*target*/, void* /*data*/, decltype(fcontext::jump_fcontext)* /*jump*/) noexcept {
  asm(R"(
    leaq 1f(%rip), %rax
    pushq %rax
    .cfi_adjust_cfa_offset 8
    jmp *%rdx
    .cfi_adjust_cfa_offset -8
1:  ret
  )");
}
#else
[[gnu::always_inline]] inline fcontext::transfer_t jump_uncalled(
    void* target, void* data, decltype(fcontext::jump_fcontext)* jump) noexcept {
  return jump(target, data);
}
#endif

/// Tells debuggers, profilers and the unwinder that the calling function has no caller.
[[gnu::always_inline]] inline void mark_outermost_frame() noexcept {
#if defined(__GCC_HAVE_DWARF2_CFI_ASM) && defined(__x86_64__)
  asm volatile(".cfi_undefined rip");
#elif defined(__GCC_HAVE_DWARF2_CFI_ASM) && defined(__aarch64__)
  asm volatile(".cfi_undefined x30");
#endif
}

}  // namespace

/// What a context does first, whenever it gets the thread.
struct context_arrival {
  static context_switcher& complete(fcontext::transfer_t transfer,
                                    [[maybe_unused]] void* fake_stack,
                                    const thread_state& own) noexcept {
    auto& switcher = *static_cast<context_switcher*>(transfer.data);
    context& left = *switcher.leaving_;
    left.resume_point = transfer.fctx;
#ifdef WEFT_ASAN
    // This is also how the bounds of a thread's own stack become known.
    const void* bottom = nullptr;
    __sanitizer_finish_switch_fiber(fake_stack, &bottom, &left.size);
    left.bottom = static_cast<char*>(const_cast<void*>(bottom));
#endif
    std::memcpy(switcher.exception_state_, &own.exceptions, sizeof own.exceptions);
    switcher.thread_errno() = own.error_number;
    if (own.float_flags != switcher.float_flags_) [[unlikely]]
      float_flags::set(own.float_flags);
    return switcher;
  }

  /// Not `noexcept`, which would keep its last call from being a jump.
  static void first(fcontext::transfer_t transfer) {
    mark_outermost_frame();
    context_switcher& switcher = complete(transfer, nullptr, {});
    // With no call of this context outstanding, the next one's returns are predicted.
    context_switcher& last = switcher.entry_(switcher);
    void* const target = last.final_target_->resume_point;
    last.float_flags_ = float_flags::current();
    announce_switch(nullptr, *last.final_target_);
    fcontext::jump_fcontext(target, &last);
  }

  /// On the inspected stack. Returns when the context is resumed, or inspected again.
  [[gnu::cold, gnu::noinline]] static context_switcher& receive(
      context_switcher& inspector) noexcept;
};

void context_switcher::check_thread() {
  if (has_shadow_stack()) {
    throw std::runtime_error(
        "fibers cannot run with a hardware shadow stack: start the program with "
        "GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK");
  }
}

void context_switcher::adopt_thread([[maybe_unused]] context& current) noexcept {
  exception_state_ = abi::__cxa_get_globals();
  errno_ = &errno;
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

[[gnu::always_inline]] inline context_switcher& context_switcher::jump_once(context& from,
                                                                            context& to) noexcept {
  float_flags_ = float_flags::current();
  thread_state own{.exceptions = {}, .error_number = *errno_, .float_flags = float_flags_};
  std::memcpy(static_cast<void*>(&own.exceptions), exception_state_, sizeof own.exceptions);
  float_mode mode;
  if constexpr (!float_mode::kept_by_switch) mode = float_mode::current();
  leaving_ = &from;
  void* const target = to.resume_point;
  void* fake_stack = nullptr;
  announce_switch(&fake_stack, to);
  const fcontext::transfer_t transfer = jump_uncalled(target, this, fcontext::jump_fcontext);
  if constexpr (!float_mode::kept_by_switch) mode.apply();
  return context_arrival::complete(transfer, fake_stack, own);
}

context_switcher& context_arrival::receive(context_switcher& inspector) noexcept {
  (*std::exchange(inspector.look_, nullptr))();
  return inspector.jump_once(*inspector.inspected_, *inspector.leaving_);
}

context_switcher& context_switcher::jump(context& from, context& to) noexcept {
  context_switcher* arrived = &jump_once(from, to);
  while (arrived->look_ != nullptr) [[unlikely]] {
    arrived = &context_arrival::receive(*arrived);
  }
  return *arrived;
}

void context_switcher::run_on_top(context& suspended, function_ref<void()> look) noexcept {
#if defined(WEFT_ASAN) || defined(WEFT_TSAN)
  constexpr std::ptrdiff_t room_needed = 32 << 10;
#else
  constexpr std::ptrdiff_t room_needed = 8 << 10;
#endif
  if (static_cast<char*>(suspended.resume_point) - suspended.bottom < room_needed) return;
  context_switcher inspector(nullptr);
  context own;
  inspector.adopt_thread(own);
  inspector.look_ = &look;
  inspector.inspected_ = &suspended;
  inspector.jump_once(own, suspended);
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
