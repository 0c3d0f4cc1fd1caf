#include <weft/core/detail/select_case.hpp>

#include "core/src/fiber/scheduler.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

constexpr std::size_t none = ~std::size_t{0};

std::size_t attempt_any(std::span<select_case* const> cases, std::size_t first) {
  for (std::size_t step = 0; step < cases.size(); ++step) {
    const std::size_t index = (first + step) % cases.size();
    if (cases[index]->attempt()) return index;
  }
  return none;
}

/// Waits once on all the cases. Returns the index of the one that happened, or `none` if they
/// should all be attempted again.
result<std::size_t> wait_for_any(std::span<select_case* const> cases) noexcept {
  wait waiting("select()");
  std::size_t enlisted = 0;
  while (enlisted < cases.size() && cases[enlisted]->enlist(waiting.ticket())) ++enlisted;

  const auto earliest = std::ranges::min_element(cases, {}, &select_case::due);
  const time_point due = (*earliest)->due();
  const time_point deadline = waiting.fiber().deadline;
  wait_status status = wait_status::woken;
  if (enlisted == cases.size()) {
    const select_case* const keenest = std::ranges::min(cases, {}, &select_case::wakes_at);
    status = waiting.block_until(std::min(due, deadline), keenest->wakes_at());
  }
  if (!waiting.give_up()) status = wait_status::woken;

  std::size_t happened = none;
  for (std::size_t index = 0; index < enlisted; ++index) {
    if (cases[index]->withdraw()) happened = index;
  }
  // The next round tells a cancellation from a drain.
  if (status != wait_status::timed_out) return happened;
  if (due > deadline) return std::errc::timed_out;
  return static_cast<std::size_t>(earliest - cases.begin());
}

}  // namespace

result<std::size_t> choose(std::span<select_case* const> cases) {
  for (;;) {
    if (const auto allowed = begin_operation("select()"); !allowed) return allowed.error();
    const unsigned first =
        scheduler::current()->random().below(static_cast<unsigned>(cases.size()));
    if (const std::size_t ready = attempt_any(cases, first); ready != none) return ready;
    if (auto waited = wait_for_any(cases); !waited || *waited != none) return waited;
  }
}

}  // namespace weft::detail
