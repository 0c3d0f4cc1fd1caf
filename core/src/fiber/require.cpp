#include <weft/core/detail/require.hpp>

#include <weft/core/detail/wait.hpp>

namespace weft::detail {

bool in_fiber() noexcept {
  const scheduler* here = scheduler::current();
  return here != nullptr && here->running() != nullptr;
}

void require_fiber(const char* operation) noexcept {
  running_fiber(operation);
}

unsigned require_core(const char* operation) noexcept {
  return scheduler::required(operation).settings().core_count;
}

}  // namespace weft::detail
