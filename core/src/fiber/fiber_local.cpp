#include <weft/core/fiber_local.hpp>

#include <atomic>

namespace weft::detail {

std::uint64_t new_local_key() noexcept {
  static std::atomic<std::uint64_t> keys{0};
  return keys.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace weft::detail
