// Makes the kernel seem to fail, in the same way on both drivers.
//
// faulty_ring.cpp, faulty_sockets.cpp and faulty_disk.cpp replace the library functions that the
// drivers call, and ask `strike` what to do. It is safe in a signal handler, since a poke submits.
#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace weft::test {

enum class io_step : std::uint8_t {
  receive,
  send,
  accept,
  read,
  write,
  sync,
  truncate,
  submit,  ///< To a ring. Cut short, it takes one entry.
  wait,    ///< A ring's wait for a completion, or epoll_wait.
  watch,   ///< A ring's poll request, or epoll_ctl.
};

/// While one lives, its step fails without having done anything. A step has one at a time.
class io_fault {
 public:
  /// In place of an errno: the step does a part of what it was asked.
  static constexpr int cut_short = -1;
  /// A ring ends the request with ECANCELED, though nobody cancelled it. A system call is unharmed.
  static constexpr int no_worker = -2;

  /// It strikes about one time in `one_in`.
  io_fault(io_step step, int error, unsigned one_in = 1) noexcept : plan_(plan_for(step)) {
    plan_.strikes.store(0, relaxed);
    plan_.one_in.store(one_in, relaxed);
    plan_.error.store(error, relaxed);
  }
  io_fault(const io_fault&) = delete;
  io_fault& operator=(const io_fault&) = delete;
  ~io_fault() { plan_.error.store(0, relaxed); }

  [[nodiscard]] unsigned strikes() const noexcept { return plan_.strikes.load(relaxed); }

  /// 0, an errno, `cut_short` or `no_worker`.
  static int strike(io_step step) noexcept {
    plan& chosen = plan_for(step);
    const int error = chosen.error.load(relaxed);
    if (error == 0) return 0;
    // Not every n-th, which could fall into step with a loop that retries.
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::uint64_t draw = chosen.calls.fetch_add(1, relaxed) * golden_ratio >> 40;
    if (draw % chosen.one_in.load(relaxed) != 0) return 0;
    chosen.strikes.fetch_add(1, relaxed);
    return error;
  }

  /// For a replaced function of libc: true if it is to fail, with errno set.
  static bool fails(io_step step, std::size_t* size = nullptr) noexcept {
    const int error = strike(step);
    if (error == cut_short && size != nullptr) *size = shortened(*size);
    if (error > 0) errno = error;
    return error > 0;
  }

  static std::size_t shortened(std::size_t size) noexcept { return (size + 2) / 3; }

 private:
  // Relaxed, so that a fault does not order the threads and hide a race from ThreadSanitizer.
  static constexpr auto relaxed = std::memory_order_relaxed;

  struct plan {
    std::atomic<int> error{0};
    std::atomic<unsigned> one_in{1};
    std::atomic<unsigned> calls{0};
    std::atomic<unsigned> strikes{0};
  };

  static plan& plan_for(io_step step) noexcept {
    static constinit std::array<plan, static_cast<std::size_t>(io_step::watch) + 1> plans;
    return plans[static_cast<std::size_t>(step)];
  }

  plan& plan_;
};

}  // namespace weft::test
