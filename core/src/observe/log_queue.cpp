#include "core/src/observe/log_queue.hpp"

#include <algorithm>
#include <memory>
#include <new>
#include <span>

namespace weft::detail {

void log_queue::add(std::string_view text, unsigned core) noexcept {
  constexpr std::size_t most_queued = std::size_t{4} << 20;
  lane& own = lanes_[core % lane_count];
  entry* made = nullptr;
  try {
    if (own.bytes.load(std::memory_order_relaxed) < most_queued) {
      made = new entry{std::string(text), std::chrono::steady_clock::now()};
    }
  } catch (const std::bad_alloc&) {  // It is dropped.
  }
  if (made != nullptr) {
    own.bytes.fetch_add(sizeof(entry) + text.size(), std::memory_order_relaxed);
    own.entries.push(*made);
  } else {
    own.dropped.fetch_add(1, std::memory_order_relaxed);
  }
  ++own.added;
}

std::uint64_t log_queue::added() const noexcept {
  std::uint64_t total = 0;
  for (const lane& each : lanes_) total += each.added.load();
  return total;
}

std::uint64_t log_queue::take(function_ref<void(std::string_view)> write) noexcept {
  const time_point horizon = std::chrono::steady_clock::now();
  std::array<unsigned, lane_count> busy{};
  std::size_t busy_count = 0;
  std::uint64_t dropped = 0;
  for (unsigned index = 0; index < lane_count; ++index) {
    taken_[index].append(lanes_[index].entries.take_all());
    if (!taken_[index].empty()) busy[busy_count++] = index;
    if (lanes_[index].dropped.load(std::memory_order_relaxed) > 0) {
      dropped += lanes_[index].dropped.exchange(0, std::memory_order_relaxed);
    }
  }

  const auto first_time = [this](unsigned index) {
    return taken_[index].empty() ? never : taken_[index].front()->time;
  };
  while (busy_count > 0) {
    const unsigned earliest = std::ranges::min(std::span(busy).first(busy_count), {}, first_time);
    if (first_time(earliest) > horizon) break;
    const std::unique_ptr<entry> next(taken_[earliest].pop_front());
    lanes_[earliest].bytes.fetch_sub(sizeof(entry) + next->text.size(), std::memory_order_relaxed);
    write(next->text);
  }
  return dropped;
}

}  // namespace weft::detail
