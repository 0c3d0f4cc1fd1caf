#include <weft/core/detail/spin_lock.hpp>

#include <thread>

namespace weft::detail {

void spin_lock::lock_contended() noexcept {
  // A holder that keeps the lock for longer than this has lost its CPU, perhaps to this thread.
  constexpr unsigned patient_spins = 200;
  for (unsigned spins = 0; held_.load(std::memory_order_relaxed) || !try_lock(); ++spins) {
    if (spins >= patient_spins) {
      std::this_thread::yield();
    } else {
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
  }
}

}  // namespace weft::detail
