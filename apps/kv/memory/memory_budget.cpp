#include "kv/memory/memory_budget.hpp"

#include <weft/core/this_fiber.hpp>
#include <weft/reactor/blocking.hpp>

#include <malloc.h>
#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace weft::kv {

memory_limits memory_limits::choose(std::optional<std::int64_t> asked,
                                    std::optional<std::int64_t> available) noexcept {
  memory_limits chosen;
  if (asked != 0) chosen.keys = asked.value_or(available ? *available / 2 : none);
  if (available)
    chosen.keys_and_claims = std::midpoint(std::min(chosen.keys, *available), *available);
  return chosen;
}

bool memory_budget::claim::change_to(std::int64_t bytes) noexcept {
  const std::int64_t more = bytes - held_;
  const std::int64_t claimed = budget_.claimed_.fetch_add(more, std::memory_order_relaxed) + more;
  if (more > 0 && claimed + budget_.used_by_keys() > budget_.limits_.keys_and_claims) {
    budget_.claimed_.fetch_sub(more, std::memory_order_relaxed);
    return false;
  }
  if (more < 0) budget_.note_turnover(-more);
  held_ = bytes;
  return true;
}

bool memory_budget::growth::add(std::size_t bytes) noexcept {
  constexpr std::int64_t worth_publishing = 16 << 10;
  if (budget_.limits_.keys == memory_limits::none) return true;
  const std::int64_t more = unpublished_ + static_cast<std::int64_t>(bytes);
  if (!budget_.admits(static_cast<std::size_t>(more))) return false;
  if (more < worth_publishing) {
    unpublished_ = more;
    return true;
  }
  // Another connection may have taken the room since that look.
  budget_.growing_.fetch_add(more, std::memory_order_relaxed);
  if (!budget_.admits(0)) {
    budget_.growing_.fetch_sub(more, std::memory_order_relaxed);
    return false;
  }
  published_ += more;
  unpublished_ = 0;
  return true;
}

void memory_budget::growth::clear() noexcept {
  if (published_ != 0) budget_.growing_.fetch_sub(published_, std::memory_order_relaxed);
  published_ = unpublished_ = 0;
}

void memory_budget::keys_changed(std::int64_t bytes) noexcept {
  keys_.fetch_add(bytes, std::memory_order_relaxed);
  // Growth counts too, since a partition that grows leaves its old buffer free.
  note_turnover(std::abs(bytes));
}

void memory_budget::note_turnover(std::int64_t bytes) noexcept {
  // A trim takes time in proportion to the heap, so a large heap is trimmed less often.
  const std::int64_t much = std::max(used_by_keys() / 16, std::int64_t{256} << 10);
  if (turnover_.fetch_add(bytes, std::memory_order_relaxed) + bytes < much) return;
  turnover_.store(0, std::memory_order_relaxed);
  much_turnover_.set();
}

void memory_budget::return_free_memory() {
  constexpr duration time_to_settle = std::chrono::milliseconds(250);
  while (much_turnover_.wait() && sleep_for(time_to_settle)) {
    much_turnover_.reset();
    // If no thread is to be had, it is tried again.
    if (!blocking([] { ::malloc_trim(0); })) much_turnover_.set();
  }
}

}  // namespace weft::kv
