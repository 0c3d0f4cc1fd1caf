// What INFO tells about the clients.
#pragma once

#include <weft/core/this_fiber.hpp>
#include <weft/core/time.hpp>

#include <atomic>
#include <cstdint>
#include <vector>

namespace weft::kv {

/// For any fibers. The counters order nothing.
class statistics {
 public:
  /// Returns the client's id.
  std::int64_t client_came() noexcept {
    connected_.fetch_add(1, relaxed);
    return connections_.fetch_add(1, relaxed) + 1;
  }
  void client_left() noexcept { connected_.fetch_sub(1, relaxed); }
  void commands_done(std::int64_t count) noexcept {
    commands_[this_core()].count.fetch_add(count, relaxed);
  }

  [[nodiscard]] std::int64_t connected() const noexcept { return connected_.load(relaxed); }
  [[nodiscard]] std::int64_t connections() const noexcept { return connections_.load(relaxed); }
  [[nodiscard]] duration uptime() const noexcept { return now() - started_; }

  [[nodiscard]] std::int64_t commands() const noexcept {
    std::int64_t total = 0;
    for (const per_core& each : commands_) total += each.count.load(relaxed);
    return total;
  }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;

  struct alignas(64) per_core {
    std::atomic<std::int64_t> count{0};
  };

  time_point started_ = now();
  std::atomic<std::int64_t> connected_{0};
  std::atomic<std::int64_t> connections_{0};
  std::vector<per_core> commands_ = std::vector<per_core>(core_count());
};

}  // namespace weft::kv
