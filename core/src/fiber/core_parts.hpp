// What a core owns beside its fibers: its shard, memory, timers, meters, and the root of its cancel
// tree.
//
// Only the owning core may use these parts, unless a part's own type says otherwise.
#pragma once

#include <weft/core/counters.hpp>
#include <weft/core/detail/cancel_node.hpp>
#include <weft/core/detail/float_mode.hpp>
#include "core/src/fiber/host.hpp"
#include "core/src/fiber/shard_state.hpp"
#include "core/src/group/group_table.hpp"
#include "core/src/memory/core_memory.hpp"
#include "core/src/observe/work_meter.hpp"
#include "core/src/support/random.hpp"
#include "core/src/time/mobile_timers.hpp"

#include <algorithm>
#include <cstdint>

namespace weft::detail {

struct core_settings {
  unsigned core = 0;
  unsigned core_count = 1;
  unsigned stack_class = 0;
  bool lifo_slot = true;
  bool chaos = false;
  bool fibers_move = false;  ///< Whether a fiber can leave a wait on another core than it began on.
  /// In a simulation the clock is read at every switch. Caches are not trimmed, since what they
  /// hold depends on what the process did earlier.
  bool simulated = false;
  std::uint64_t seed = 0;
  group_table* groups = nullptr;
  const char* host_name = nullptr;  ///< It is set for the further hosts of a simulation.
};

/// The scheduler derives from this, so that a switch reaches the parts without a pointer.
class core_parts {
 public:
  // These four never change, and any thread may read them.
  [[nodiscard]] detail::host& host() const noexcept { return host_; }
  [[nodiscard]] const core_settings& settings() const noexcept { return settings_; }
  [[nodiscard]] group_table& groups() const noexcept { return *settings_.groups; }
  /// The floating-point mode in which the loop computes. It is the same on all cores.
  [[nodiscard]] float_mode loop_float_mode() const noexcept { return loop_float_mode_; }

  [[nodiscard]] live_counters& counters() noexcept { return counters_; }
  [[nodiscard]] const live_counters& counters() const noexcept { return counters_; }
  [[nodiscard]] work_meter& meter() noexcept { return meter_; }
  [[nodiscard]] const work_meter& meter() const noexcept { return meter_; }
  [[nodiscard]] shard_state& shard() noexcept { return shard_; }
  [[nodiscard]] const shard_state& shard() const noexcept { return shard_; }
  [[nodiscard]] mobile_timers& timeouts() noexcept { return timeouts_; }
  [[nodiscard]] const mobile_timers& timeouts() const noexcept { return timeouts_; }
  [[nodiscard]] core_memory& memory() noexcept { return memory_; }
  [[nodiscard]] random_source& random() noexcept { return random_; }

  /// When a timer, the shard or the caches next need the loop.
  [[nodiscard]] time_point next_due() const noexcept {
    return std::min({shard_.next_due(), timeouts_.next_due(), memory_.next_trim()});
  }

  /// The parent node of those fibers of this core that have no other parent.
  [[nodiscard]] cancel_node& cancel_root() noexcept { return cancel_root_; }

 protected:
  core_parts(scheduler& owner, detail::host& host, const core_settings& settings) noexcept
      : host_(host),
        settings_(settings),
        random_(settings.seed * settings.core_count + settings.core),
        memory_(owner, host),
        timeouts_(settings.fibers_move) {}

 private:
  // Other cores read these, so they share no cache line with what this core writes.
  alignas(cache_line) detail::host& host_;
  core_settings settings_;
  float_mode loop_float_mode_ = float_mode::current();

  alignas(cache_line) live_counters counters_;
  work_meter meter_;
  random_source random_;
  core_memory memory_;
  cancel_node cancel_root_;
  shard_state shard_;
  alignas(cache_line) mobile_timers timeouts_;
};

}  // namespace weft::detail
