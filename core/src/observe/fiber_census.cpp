#include "core/src/observe/fiber_census.hpp"

#include "core/src/fiber/scheduler.hpp"

namespace weft::detail {
namespace {

/// Nothing that can throw is done while the fiber is borrowed.
fiber_snapshot look_at(fiber_record& fiber, bool traced) {
  fiber_snapshot seen;
  seen.identity = &fiber;
  seen.label = fiber.label();
  seen.core = fiber.home->settings().core;
  seen.mobile = fiber.declared_mobile;
  const auto generation = fiber.state.borrow();
  if (generation || fiber.home->parking_late() == &fiber) {
    seen.waits_in = fiber.waits_in;
    seen.since = fiber.since;
  }
  if (!generation) return seen;
  backtrace trace;
  if (traced) context_switcher::run_on_top(*fiber.memory, [&] { trace.take(); });
  if (!fiber.state.park(*generation)) make_ready(fiber);
  constexpr std::size_t own_frames = 3;  // the innermost frames, up to and including `jump`
  seen.calls = trace.calls(own_frames);
  return seen;
}

}  // namespace

std::vector<fiber_snapshot> take_census(std::span<cancel_node* const> roots,
                                        std::size_t most_traced) {
  backtrace::prepare();
  // The fibers are counted first, so that nothing is allocated under the tree's locks.
  std::size_t count = 0;
  for (cancel_node* root : roots) root->for_each_fiber([&](fiber_record& /*fiber*/) { ++count; });
  std::vector<record_reference> fibers;
  fibers.reserve(2 * count + 1024);
  for (cancel_node* root : roots) {
    root->for_each_fiber([&](fiber_record& fiber) {
      if (fibers.size() == fibers.capacity()) return;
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
