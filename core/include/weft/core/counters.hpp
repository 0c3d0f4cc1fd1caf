// What each core counts about its own work.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft {

enum class counter : std::uint8_t {
  fibers_spawned,
  fibers_finished,
  switches,
  budget_yields,
  calls_inline,
  calls_answered,
  posts_sent,
  posts_run,
  io_started,
  io_finished,
  sleeps,
  steals,
  rescued_ready,
  rescued_timers,
  rescued_completions,
  pokes,
  connections_accepted,
  connections_closed,
  calls_borrowed,
  rescued_calls,
  partition_moves,
  partition_steals,
  requests_shed,
};

struct counter_description {
  counter id;
  std::string_view name;
  std::string_view help;
};

inline constexpr auto all_counters = std::to_array<counter_description>({
    {counter::fibers_spawned, "fibers_spawned", "Fibers that this core spawned"},
    {counter::fibers_finished, "fibers_finished", "Fibers that finished on this core"},
    {counter::switches, "switches", "Times that a fiber was started or resumed"},
    {counter::budget_yields, "budget_yields", "Times that a fiber used up its budget or slice"},
    {counter::calls_inline, "calls_inline", "Shard and partition calls that their callers ran"},
    {counter::calls_answered, "calls_answered", "Such calls that had to be queued"},
    {counter::posts_sent, "posts_sent", "Objects sent home to be destroyed"},
    {counter::posts_run, "posts_run", "Such objects destroyed here"},
    {counter::io_started, "io_started", "I/O requests that had to wait for the kernel"},
    {counter::io_finished, "io_finished", "Such requests whose fiber went on here"},
    {counter::sleeps, "sleeps", "Times that this core went to sleep"},
    {counter::steals, "steals", "Fibers taken from a working core's queue"},
    {counter::rescued_ready, "rescued_ready", "Ready fibers taken from a stuck core"},
    {counter::rescued_timers, "rescued_timers", "Fibers woken by a stuck core's timers"},
    {counter::rescued_completions, "rescued_completions", "Fibers woken by a stuck core's I/O"},
    {counter::pokes, "pokes", "Signals sent to make another core enter its ring"},
    {counter::connections_accepted, "connections_accepted", "Connections that serve() began here"},
    {counter::connections_closed, "connections_closed", "Connections of serve() that ended here"},
    {counter::calls_borrowed, "calls_borrowed", "Calls that this core ran on another's shard"},
    {counter::rescued_calls, "rescued_calls", "Such calls that had waited for their own core"},
    {counter::partition_moves, "partition_moves", "Calls whose partition had last run elsewhere"},
    {counter::partition_steals, "partition_steals", "Partition calls taken from another's queue"},
    {counter::requests_shed, "requests_shed", "Requests refused because they had waited too long"},
});

/// A reading of one core's counters, or the sum of several.
class counter_values {
 public:
  std::uint64_t& operator[](counter id) noexcept { return values_[static_cast<std::size_t>(id)]; }
  std::uint64_t operator[](counter id) const noexcept {
    return values_[static_cast<std::size_t>(id)];
  }

  counter_values& operator+=(const counter_values& other) noexcept {
    for (const auto& each : all_counters) (*this)[each.id] += other[each.id];
    return *this;
  }

 private:
  std::array<std::uint64_t, all_counters.size()> values_{};
};

namespace detail {

/// One core writes these counters, and any thread may read them. The release in `add` pairs with
/// the acquire in `get`, so a stopping runtime can conclude from the counts that no fiber is left.
class live_counters {
 public:
  void add(counter id, std::uint64_t amount = 1) noexcept {
    auto& value = values_[static_cast<std::size_t>(id)];
    value.store(value.load(std::memory_order_relaxed) + amount, std::memory_order_release);
  }

  [[nodiscard]] std::uint64_t get(counter id) const noexcept {
    return values_[static_cast<std::size_t>(id)].load(std::memory_order_acquire);
  }

  [[nodiscard]] counter_values read() const noexcept {
    counter_values values;
    for (const auto& each : all_counters) values[each.id] = get(each.id);
    return values;
  }

 private:
  std::array<std::atomic<std::uint64_t>, all_counters.size()> values_{};
};

}  // namespace detail
}  // namespace weft
