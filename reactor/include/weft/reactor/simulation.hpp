// A runtime in virtual time: the real loops, queues, timers, stealing and sockets, for up to 256
// virtual cores, on the calling thread. The same program, settings and seed give the same schedule.
#pragma once

#include <weft/core/counters.hpp>
#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/outcome.hpp>
#include <weft/core/result.hpp>
#include <weft/core/time.hpp>
#include <weft/reactor/config.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace weft {

inline constexpr unsigned most_simulated_cores = 256;

/// What the runtime's own steps take. The defaults are what `weft-compare costs` measures on the
/// machine that docs/simulation.md names.
struct simulated_costs {
  duration fiber_switch{25};
  duration steal{600};        ///< For each fiber or partition call that a thief takes.
  duration message{150};      ///< For each queued call, borrowed shard or moved partition.
  duration system_call{120};  ///< For each entry into the ring.
  duration io{7'500};         ///< For each operation that completes.
  duration doorbell{4'000};   ///< To the core that wakes or pokes another.
  duration wake_up{20'000};   ///< From the event until the sleeping core runs.
  duration sleep{18'000};     ///< The CPU time of sleeping, and of waking cold. It delays nothing.
  duration poke{6'000};       ///< From the signal until its handler runs.

  static constexpr simulated_costs none() noexcept { return {{}, {}, {}, {}, {}, {}, {}, {}, {}}; }
};

/// How the simulated network behaves. Each chance is from 0 to 1.
struct network_options {
  /// A packet takes a random time between these two from one host to another, and none within a
  /// host.
  duration least_delay = std::chrono::microseconds(50);
  duration most_delay = std::chrono::microseconds(500);
  /// That a read or a write on a stream moves only a part of what it could.
  double cut_chance = 0.25;
  /// That a datagram between two hosts is lost.
  double loss_chance = 0.02;
  /// That a packet of data between two hosts resets its connection.
  double reset_chance = 0;
  /// The size of each socket's buffer for sending, and of that for receiving.
  std::size_t buffer_bytes = std::size_t{128} << 10;
  /// How many clients can wait for a listener to accept them.
  std::size_t backlog = 4096;
};

struct simulation_options {
  std::uint64_t seed = 1;
  simulated_costs costs{};
  /// At one step in four a core is held up, for a random time of up to this. It is what makes
  /// seeds differ in the order of events.
  duration jitter = std::chrono::microseconds(10);
  /// A run that takes more virtual time than this counts as a deadlock. For programs in which a
  /// periodic timer would keep a deadlock from showing.
  duration time_limit = duration::max();
  network_options network{};
};

/// Fibers were left that nothing could wake. Its message lists them.
class deadlock : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class simulation {
 public:
  /// One of the runtime's cache lines that moved between cores.
  struct line_traffic {
    std::uint64_t transfers = 0;
    std::uint64_t writes = 0;
    std::size_t writers = 0;  ///< How many cores it takes to account for nine tenths of those.
    std::string written_in;   ///< A function that wrote it.
  };

  /// What a run did on one host.
  struct summary {
    duration elapsed{};
    /// A hash of which core of any host ran when, and how far it got.
    std::uint64_t trace = 0;
    std::vector<counter_values> counters;
    std::vector<duration> cpu_time;  ///< By core. Unlike busy time, it includes looking for work.
    std::string metrics;             ///< As from `metrics::text()`.

    /// How often the runtime's cache lines moved between cores, and the twenty that moved most.
    /// They are counted only if weft was built with `-Dtransfers=true`.
    std::uint64_t transfers = 0;
    std::vector<line_traffic> busiest_lines{};
  };

  /// With `settings.cores` 0, there is one core. Throws `std::invalid_argument` for a setting that
  /// is out of range.
  explicit simulation(const config& settings = {}, const simulation_options& options = {});

  /// Runs `body` in a fiber pinned to core 0 of the host "main", then stops as a runtime does, and
  /// returns its value or throws its exception. On a deadlock it cancels the fibers, and throws
  /// `weft::deadlock` once they have ended; if some cannot end, it prints the same and aborts. Not
  /// for a core to call.
  template <std::invocable F>
  auto run(F&& body) {
    detail::outcome<detail::value_of<F&>> returned;
    run_erased([&] { returned.capture(body); });
    return returned.take();
  }

  [[nodiscard]] const summary& last_run() const noexcept { return last_run_; }

 private:
  void run_erased(detail::function_ref<void()> body);

  config settings_;
  simulation_options options_;
  summary last_run_;
};

/// In a simulation only: waits as for I/O that is ready at `when`, such as the arrival of a
/// request. As on io_uring, the operation reaches the kernel at the core's next poll, and its
/// completion stays out of sight until the core polls or is poked. Returns when the kernel carried
/// it out.
result<time_point> simulated_io(time_point when) noexcept;

}  // namespace weft
