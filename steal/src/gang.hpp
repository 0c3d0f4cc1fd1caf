// What the thieves of one cluster share, and how a core calls them for help.
#pragma once

#include "core/src/support/shared_queue.hpp"
#include "reactor/src/loop/cluster.hpp"
#include "steal/src/help_board.hpp"
#include "steal/src/mobile_queue.hpp"
#include "steal/src/neighbourhood.hpp"
#include "steal/src/patrol.hpp"
#include "steal/src/turn_gauge.hpp"
#include "steal/src/watch.hpp"

#include <array>
#include <atomic>
#include <deque>
#include <optional>
#include <span>
#include <vector>

namespace weft::detail {

/// One ready fiber is the normal state of a working core. This many are worth waking a thief for,
/// and so is one partition call, since all later calls to its partition wait behind it.
inline constexpr std::size_t backlog = 2;

/// Any core may use it.
class gang {
 public:
  gang(cluster& cores, alarm_clock& alarm);

  [[nodiscard]] cluster& cores() const noexcept { return cores_; }
  [[nodiscard]] mobile_queue& queue_of(unsigned core, group_index lane) noexcept {
    return members_[core].queues[lane];
  }
  [[nodiscard]] std::span<mobile_queue, most_groups> queues_of(unsigned core) noexcept {
    return members_[core].queues;
  }
  [[nodiscard]] neighbourhood& around(unsigned core) noexcept { return *members_[core].near; }
  [[nodiscard]] turn_gauge& gauge_of(unsigned core) noexcept { return gauges_[core]; }
  [[nodiscard]] const std::deque<turn_gauge>& gauges() const noexcept { return gauges_; }
  [[nodiscard]] help_board& board() noexcept { return board_; }
  [[nodiscard]] watch& lookout() noexcept { return lookout_; }
  [[nodiscard]] patrol& rounds() noexcept { return rounds_; }

  /// The fibers that a thread outside the runtime has woken.
  [[nodiscard]] shared_queue<fiber_record>& homeless() noexcept { return homeless_; }

  /// A thief that has found a core's fibers too brief to be worth stealing shuns it for a moment.
  /// No other thief is then woken for it or steals from it. That thief must look at it again
  /// afterwards.
  void shun(unsigned core, bool on) noexcept { members_[core].shunned.store(on); }
  [[nodiscard]] bool is_shunned(unsigned core) const noexcept {
    return members_[core].shunned.load();
  }

  /// A core may reserve the fibers that wake on it, as reservation.hpp says. No thief is then
  /// woken for them, and none takes them unless the core is stuck. It must announce its backlog
  /// when it ends the reservation. A change of mode ends it too, even on a core that is stuck.
  void reserve(unsigned core, bool on) noexcept { members_[core].reserved.store(on); }
  [[nodiscard]] bool is_reserved(unsigned core) const noexcept {
    return members_[core].reserved.load() && cores_.steal().mode() == steal_mode::on;
  }

  /// The default group and the named ones.
  [[nodiscard]] group_set foreground() const noexcept {
    return (only(cores_.groups().size()) - 1) & foreground_groups;
  }

  /// The number of fibers of those groups in the queues of `core`.
  [[nodiscard]] std::size_t queued_on(unsigned core, group_set groups) const noexcept {
    std::size_t total = 0;
    for_each_group(groups, [&](group_index lane) { total += members_[core].queues[lane].size(); });
    return total;
  }

  /// The number of foreground fibers and partition calls in the queues of `core`.
  [[nodiscard]] std::size_t stealable_on(unsigned core) const noexcept {
    return queued_on(core, foreground()) + cores_.loop(core).mail().partition_calls.size();
  }

  [[nodiscard]] bool has_backlog(unsigned core) const noexcept;

  /// A neighbour of `core`, or a core on the board, that has a backlog.
  [[nodiscard]] std::optional<unsigned> backlog_near(unsigned core) noexcept;

  /// Sees to it that some idle core, if there is one, looks at `core`'s queue.
  void call_help_for(unsigned core) noexcept;

  /// These wake one sleeper, as near to `core` as there is one.
  void summon_near(unsigned core) noexcept;
  void wake_one_near(unsigned core) noexcept;

 private:
  struct member {
    std::array<mobile_queue, most_groups> queues;
    alignas(cache_line) neighbourhood* near = nullptr;
    std::atomic<bool> shunned{false};
    std::atomic<bool> reserved{false};
  };

  [[nodiscard]] std::size_t index_around(unsigned core) const noexcept {
    return core * neighbourhoods_.size() / members_.size();
  }

  /// Calls `done` for the neighbourhoods, from `core`'s own on, until it returns true.
  void try_neighbourhoods(unsigned core, const auto& done) noexcept;

  cluster& cores_;
  std::vector<member> members_;
  std::deque<neighbourhood> neighbourhoods_;
  help_board board_;
  watch lookout_;
  std::deque<turn_gauge> gauges_;
  patrol rounds_;
  shared_queue<fiber_record> homeless_;
};

}  // namespace weft::detail
