#include "kv/keys/keyspace.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/this_fiber.hpp>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace weft::kv {

keyspace::keyspace(memory_budget& memory) : memory_(memory) {
  const partition_range own{first_partition_of(this_core(), core_count()),
                            first_partition_of(this_core() + 1, core_count())};
  for (database& each : databases_) each = database(own);
}

void keyspace::put(const key& named, const content& held, log_mark mark) {
  at(named.database).put(named, held, mark);
  note_expiry(held.expires_at);
  touch(named);
}

void keyspace::erase(const key& named) noexcept {
  at(named.database).erase(named);
  touch(named);
}

void keyspace::retime(const key& named, wall_time expires_at) noexcept {
  at(named.database).retime(named, expires_at);
  note_expiry(expires_at);
  touch(named);
}

void keyspace::settle(const key& named) noexcept {
  at(named.database).tidy(named);
  report_memory(named.database);
}

void keyspace::flush(std::uint8_t number, database empty) noexcept {
  for (const auto& [position, each] : watches_) {
    each->touched |= each->subject.database == number && at(number).find(each->subject) != nullptr;
  }
  at(number) = std::move(empty);
  report_memory(number);
}

void keyspace::touch(const key& named) noexcept {
  if (watches_.empty()) return;
  for (auto [each, end] = watches_.equal_range(named.position); each != end; ++each) {
    each->second->touched |= each->second->subject == named;
  }
}

void keyspace::remove_watch(const watch& removed) noexcept {
  const auto [first, end] = watches_.equal_range(removed.subject.position);
  const auto found =
      std::find_if(first, end, [&](const auto& each) { return each.second == &removed; });
  if (found != end) watches_.erase(found);
}

/// The timer must not start another fiber while the last one is awaited.
keyspace::~keyspace() {
  is_behind_ = false;
  sweeper_.cancel();
}

tally keyspace::sums() const noexcept {
  tally total;
  for (const database& each : databases_) {
    total.keys += each.sums().keys;
    total.expiring += each.sums().expiring;
    total.bytes += each.sums().bytes;
    total.memory += each.sums().memory;
  }
  return total;
}

/// All cores share the budget, so it hears of changes only once they come to something.
void keyspace::report_memory(std::uint8_t number) noexcept {
  constexpr std::int64_t worth_reporting = 4096;
  const std::int64_t used = at(number).sums().memory;
  const std::int64_t change = used - reported_memory_[number];
  if (change == 0 || (std::abs(change) < worth_reporting && used > worth_reporting)) return;
  reported_memory_[number] = used;
  memory_.keys_changed(change);
}

void keyspace::note_expiry(wall_time expires_at) noexcept {
  if (expires_at == no_expiry || expires_at >= next_sweep_) return;
  next_sweep_ = expires_at;
  if (!is_behind_) arm_sweeper();
}

void keyspace::allow_sweeping(bool allowed) noexcept {
  sweeping_allowed_ = allowed;
  // Under a steady stream of writes, this is the only moment at which it is allowed.
  if (allowed && std::exchange(sweep_missed_, false)) sweep_a_little();
}

wall_time keyspace::sweep(wall_time time, std::int64_t allowance) noexcept {
  wall_time next = end_of_time;
  for (std::uint8_t number = 0; number < database_count; ++number) {
    next = std::min(next, at(number).sweep(time, allowance));
    report_memory(number);
  }
  return next;
}

void keyspace::sweep_all(wall_time time) noexcept {
  sweep(time, std::numeric_limits<std::int64_t>::max());
}

void keyspace::when_sweep_is_due() noexcept {
  constexpr duration time_for_background = std::chrono::milliseconds(50);
  if (std::exchange(is_behind_, true)) return sweep_a_little();
  sweeper_.arm_after(time_for_background);
  if (!background_.done()) return;
  try {
    background_ = spawn({.mobility = pinned, .name = "expiry", .group = background_group},
                        [this] { sweep_in_background(); });
  } catch (const std::exception&) {  // The timer will see to it.
  }
}

void keyspace::sweep_in_background() noexcept {
  constexpr std::int64_t keys_at_once = 1000;
  while (is_behind_ && check_cancelled()) {
    if (sweeping_allowed_) {
      if (sweep_some(keys_at_once)) maybe_yield();
    } else {
      static_cast<void>(sleep_for(std::chrono::milliseconds(1)));
    }
  }
}

void keyspace::sweep_a_little() noexcept {
  constexpr std::int64_t keys_at_once = 10'000;
  sweep_missed_ = !sweeping_allowed_;
  if (!sweep_missed_ && sweep_some(keys_at_once)) arm_sweeper();
}

bool keyspace::sweep_some(std::int64_t allowance) noexcept {
  constexpr wall_time shortest_pause = 10;
  const wall_time now = wall_clock();
  next_sweep_ = sweep(now, allowance);
  is_behind_ = next_sweep_ < now;
  if (is_behind_) return true;
  next_sweep_ = std::max(next_sweep_, now + shortest_pause);
  sweeper_.cancel();
  arm_sweeper();
  return false;
}

void keyspace::arm_sweeper() noexcept {
  if (next_sweep_ == end_of_time) return;
  // The wait is not too long, since the wall clock may be set forward meanwhile.
  constexpr wall_time longest_wait = 60'000;
  const wall_time now = wall_clock();
  const wall_time left = std::clamp(next_sweep_, now - 1, now + longest_wait) - now + 1;
  sweeper_.arm_after(std::chrono::milliseconds(left));
}

}  // namespace weft::kv
