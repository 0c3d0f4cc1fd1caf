// The functions that GCC calls for each access to memory under -fsanitize=thread. A build with
// `-Dtransfers=true` compiles the library that way, and links these in place of the sanitizer.
#include "reactor/src/sim/transfer_counter.hpp"

#include <cstddef>
#include <cstdint>

#define NOTE(address, writes) \
  weft::detail::transfer_counter::note(address, writes, __builtin_return_address(0))

#define PLAIN_HOOKS(size)                  \
  void __tsan_read##size(void* address) {  \
    NOTE(address, false);                  \
  }                                        \
  void __tsan_write##size(void* address) { \
    NOTE(address, true);                   \
  }

// The atomic hooks must do the operation too, since threads may run beside a simulation.
#define UPDATE_HOOK(bits, name, builtin)                                                         \
  std::uint##bits##_t __tsan_atomic##bits##_##name(volatile std::uint##bits##_t* address,        \
                                                   std::uint##bits##_t operand, int /*order*/) { \
    NOTE(address, true);                                                                         \
    return builtin(address, operand, __ATOMIC_SEQ_CST);                                          \
  }

#define COMPARE_HOOK(bits, strength)                                                        \
  bool __tsan_atomic##bits##_compare_exchange_##strength(                                   \
      volatile std::uint##bits##_t* address, std::uint##bits##_t* expected,                 \
      std::uint##bits##_t desired, int /*order*/, int /*failure_order*/) {                  \
    NOTE(address, true);                                                                    \
    return __atomic_compare_exchange_n(address, expected, desired, false, __ATOMIC_SEQ_CST, \
                                       __ATOMIC_SEQ_CST);                                   \
  }

#define ATOMIC_HOOKS(bits)                                                                    \
  std::uint##bits##_t __tsan_atomic##bits##_load(const volatile std::uint##bits##_t* address, \
                                                 int /*order*/) {                             \
    NOTE(address, false);                                                                     \
    return __atomic_load_n(address, __ATOMIC_SEQ_CST);                                        \
  }                                                                                           \
  void __tsan_atomic##bits##_store(volatile std::uint##bits##_t* address,                     \
                                   std::uint##bits##_t value, int /*order*/) {                \
    NOTE(address, true);                                                                      \
    __atomic_store_n(address, value, __ATOMIC_SEQ_CST);                                       \
  }                                                                                           \
  UPDATE_HOOK(bits, exchange, __atomic_exchange_n)                                            \
  UPDATE_HOOK(bits, fetch_add, __atomic_fetch_add)                                            \
  UPDATE_HOOK(bits, fetch_sub, __atomic_fetch_sub)                                            \
  UPDATE_HOOK(bits, fetch_and, __atomic_fetch_and)                                            \
  UPDATE_HOOK(bits, fetch_or, __atomic_fetch_or)                                              \
  COMPARE_HOOK(bits, strong)                                                                  \
  COMPARE_HOOK(bits, weak)

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names
extern "C" {

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)
ATOMIC_HOOKS(8)
ATOMIC_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

// A range counts as its first line.
void __tsan_read_range(void* address, std::size_t /*size*/) {
  NOTE(address, false);
}
void __tsan_write_range(void* address, std::size_t /*size*/) {
  NOTE(address, true);
}
void __tsan_vptr_update(void* address, void* /*table*/) {
  NOTE(address, true);
}

void __tsan_atomic_thread_fence(int /*order*/) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
void __tsan_atomic_signal_fence(int /*order*/) {}
void __tsan_init() {}
}
// NOLINTEND(bugprone-reserved-identifier)
