#include <weft/core/combinators.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/core/this_fiber.hpp>

#include <algorithm>

namespace weft::detail {

result<void> parallel_for(std::size_t count, std::size_t limit,
                          function_ref<void(std::size_t)> piece) {
  require_fiber("parallel_for()");
  const unsigned cores = core_count();
  const unsigned first_core = this_core();
  const std::size_t workers = std::min(count, limit != 0 ? limit : cores);
  std::atomic<std::size_t> next{0};  // only hands out indices: the scope's join orders the rest

  const auto work = [&] {
    while (check_cancelled()) {
      const std::size_t index = next.fetch_add(1, std::memory_order_relaxed);
      if (index >= count) return;
      piece(index);
      maybe_yield();
    }
  };
  with_scope([&](scope& fibers) {
    for (std::size_t worker = 0; worker < workers; ++worker) {
      fibers.spawn({.mobility = mobile, .core = (first_core + worker) % cores}, work);
    }
  });
  if (next.load(std::memory_order_relaxed) >= count) return {};
  const auto interrupted = check_cancelled();
  return interrupted ? std::errc::operation_canceled : interrupted;
}

}  // namespace weft::detail
