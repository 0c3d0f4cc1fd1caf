#include <weft/core/detail/fiber_census.hpp>

#include <weft/core/detail/scheduler.hpp>

#include <execinfo.h>
#include <algorithm>
#include <array>

namespace weft::detail {
namespace {

call_stack calls_of(context& parked) {
  std::array<void*, deepest_call_stack> frames{};
  // Here first, since the first use loads the unwinder, which takes more stack than a fiber has.
  [[maybe_unused]] static const int loaded = ::backtrace(frames.data(), 1);
  int depth = 0;
  context_switcher::visit(parked, [&] { depth = ::backtrace(frames.data(), deepest_call_stack); });
  constexpr int own_frames = 3;  // through `jump`
  call_stack calls(frames.begin() + std::min(depth, own_frames), frames.begin() + depth);
  return calls;
}

fiber_snapshot look_at(fiber_record& fiber, bool traced) noexcept {
  fiber_snapshot seen;
  seen.identity = &fiber;
  seen.label = fiber.label();
  seen.core = fiber.home->settings().core;
  seen.mobile = fiber.declared_mobile;
  const auto generation = fiber.state.borrow();
  if (generation || fiber.home->lingering() == &fiber) {
    seen.waits_in = fiber.waits_in;
    seen.since = fiber.since;
  }
  if (generation) {
    if (traced) seen.calls = calls_of(*fiber.memory);
    if (!fiber.state.park(*generation)) scheduler::make_ready(fiber);
  }
  return seen;
}

}  // namespace

std::vector<fiber_snapshot> take_census(std::span<cancel_node* const> roots,
                                        std::size_t most_traced) {
  std::vector<record_reference> fibers;
  for (cancel_node* root : roots) {
    root->for_each_fiber([&](fiber_record& fiber) {
      fiber.state.retain();
      fibers.emplace_back(&fiber);
    });
  }
  std::vector<fiber_snapshot> census;
  census.reserve(fibers.size());
  for (const record_reference& fiber : fibers) {
    census.push_back(look_at(*fiber, census.size() < most_traced));
  }
  return census;
}

}  // namespace weft::detail
