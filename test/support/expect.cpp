#include "expect.hpp"

#include <atomic>
#include <cstdio>
#include <mutex>

namespace weft::test {
namespace {

// Relaxed, so that checking does not order the threads and hide a race from ThreadSanitizer.
std::atomic<std::size_t> checked{0};
std::mutex failing;
std::vector<std::string> failures;

}  // namespace

bool expect(bool holds, std::string_view claim, const char* file, int line) {
  checked.fetch_add(1, std::memory_order_relaxed);
  if (holds) return true;
  const std::lock_guard hold(failing);
  if (failures.size() < 10) {
    failures.push_back(fmt::format("{}:{}: expected {}", file, line, claim));
    fmt::print(stderr, "{}\n", failures.back());  // at once, in case a hang follows
  }
  return false;
}

findings take_findings() {
  const std::lock_guard hold(failing);
  return {checked.exchange(0), std::exchange(failures, {})};
}

}  // namespace weft::test
