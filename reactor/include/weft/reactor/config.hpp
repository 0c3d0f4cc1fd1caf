// A runtime's settings.
#pragma once

#include <weft/core/time.hpp>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

enum class steal_mode : std::uint8_t {
  off,    ///< Mobile fibers stay where they are.
  queue,  ///< Idle cores take ready fibers from other cores, and partitions move.
  on,     ///< They also take a stuck core's completions and timers, and borrow shards.
};

enum class backend : std::uint8_t {
  automatic,  ///< io_uring, or epoll where io_uring is not available.
  uring,
  epoll,
};

/// These return the value's name as it is spelled on the command line.
std::string_view to_string(steal_mode mode) noexcept;
std::string_view to_string(backend driver) noexcept;

inline constexpr unsigned most_cores = 1024;

struct config {
  /// The number of cores. 0 means one for each entry of `cpus`, or `available_cores()` if `cpus` is
  /// empty.
  unsigned cores = 0;
  /// The mode at the start. `set_steal_mode` changes it.
  steal_mode steal = steal_mode::off;
  weft::backend backend = weft::backend::automatic;
  /// For tests: moves mobile fibers at every suspension, and at random sends calls by mailbox,
  /// borrows shards, moves partitions and pokes cores.
  bool chaos = false;

  /// The stack size of a fiber whose options give none. 0 means 8 MiB, as for a thread, or less
  /// where address space is limited.
  std::size_t stack_size = 0;
  /// Whether a fiber that was just spawned or woken by another runs next.
  bool lifo_slot = true;
  /// Whether each core's thread is bound to one of the process's CPUs, in their order. Threads and
  /// programs that a fiber starts then inherit that one CPU. The threads are not bound where a CPU
  /// quota is tighter than the CPU set, since every container on the host would pick the same CPUs.
  bool pin_threads = false;
  /// How long an idle core spins, looking for work, before it sleeps. It spins only while work
  /// tends to arrive within that time.
  duration spin = std::chrono::microseconds(30);
  /// With `steal_mode::on`: how long a core may go without polling before it counts as stuck, while
  /// long turns are common.
  duration rescue_after = std::chrono::microseconds(100);
  /// The signal that makes a stuck core enter its ring, or give its backtrace.
  int poke_signal = SIGURG;
  /// The size of each core's submission queue. It does not limit the requests in flight.
  unsigned ring_entries = 256;
  /// The most threads that `blocking` uses at once, and how long one lives without work. File
  /// operations have a separate pool with the same limits, except that its last thread stays.
  unsigned blocking_threads = 64;
  duration blocking_keep_alive = std::chrono::seconds(10);
  /// How long a core may go without polling before a stall is reported. Zero turns the reports off.
  duration stall_after = std::chrono::milliseconds(100);
  /// If not empty, the cores are bound to these CPUs in round-robin order, whatever `pin_threads`
  /// says.
  std::vector<unsigned> cpus{};
  /// Whether stealing can be turned on later if it starts as `off`. From another mode it always
  /// can.
  bool switchable = false;
};

/// How many cores the process's CPU affinity and the cgroup's CPU quota allow. At least 1.
unsigned available_cores();

/// CPU numbers as `--weft-cpus` takes them, such as "0-3,8".
std::string cpu_list_text(std::span<const unsigned> cpus);

/// Whether this build has the stealing layer.
bool stealing_available() noexcept;

std::string_view version() noexcept;

namespace detail {
/// Throws `std::invalid_argument` for a setting that is out of range.
void check_ranges(const config& settings);
}  // namespace detail

}  // namespace weft
