// The steal mode of one cluster, which any thread may change while it runs.
//
// Each core reads the mode at the start of every turn, and keeps to it for that turn. So cores may
// differ for a moment, and all that they share must be safe in any mix of modes. It is, because the
// locks and leases that stealing needs are there from the start wherever the mode can change.
//
// `mode_` is sequentially consistent. It takes the place of an inbox in sleep_flag.hpp's protocol,
// so no core sleeps through a change.
#pragma once

#include <weft/reactor/config.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace weft::detail {

class cluster;

class steal_switch {
 public:
  steal_switch(cluster& cores, steal_mode first) noexcept
      : mode_(first), cores_(cores), lasting_(first) {}

  [[nodiscard]] steal_mode mode() const noexcept { return mode_.load(); }

  struct state {
    steal_mode present;
    steal_mode lasting;      ///< The mode that `end_trial` would return to.
    std::uint64_t requests;  ///< How often `set` and `try_out` have succeeded.
  };

  [[nodiscard]] state read() const;

  /// `set` ends a trial, and `try_out` begins or changes one. Both throw `std::logic_error` if the
  /// cluster cannot run in that mode.
  void set(steal_mode next);
  void try_out(steal_mode next);

  void end_trial();

 private:
  void change_to(steal_mode next);

  std::atomic<steal_mode> mode_;
  cluster& cores_;
  mutable std::mutex changing_;  // guards the two below, and orders the changes
  steal_mode lasting_;
  std::uint64_t requests_ = 0;
};

}  // namespace weft::detail
