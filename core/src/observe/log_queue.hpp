// The texts that wait for the log's thread. Each core adds to a lane of its own, without a lock.
//
// A text gets the time before it is pushed. The thread reads the clock, empties all lanes, and then
// takes the texts from before that reading, earliest first. If one text was added before another,
// the thread has it by the time that it takes the other, so the log keeps the order of events.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/intrusive_queue.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/time.hpp>
#include "core/src/support/inbox.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail {

class log_queue {
 public:
  /// Cores beyond this many share lanes.
  static constexpr unsigned lane_count = 64;

  /// Any thread may call this. The text is dropped if its lane holds 4 MiB, or memory is short.
  /// Either way it is counted last, and sequentially consistently.
  void add(std::string_view text, unsigned core) noexcept;

  /// How many texts have been added in all. It is safe in a signal handler.
  [[nodiscard]] std::uint64_t added() const noexcept;

  /// For the log's thread: calls `write` with each text that was added before this call, in order.
  /// Returns how many have been dropped since the last call.
  std::uint64_t take(function_ref<void(std::string_view)> write) noexcept;

 private:
  struct entry {
    std::string text;
    time_point time;
    entry* next = nullptr;
  };

  struct alignas(cache_line) lane {
    inbox<entry> entries;
    std::atomic<std::size_t> bytes{0};
    std::atomic<std::uint64_t> dropped{0};
    std::atomic<std::uint64_t> added{0};
  };

  std::array<lane, lane_count> lanes_;
  std::array<intrusive_queue<entry>, lane_count> taken_;  // the thread's own, by lane
};

}  // namespace weft::detail
