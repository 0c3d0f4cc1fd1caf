// The primitives on Boost.Fiber: one thread, its default scheduler, and pooled stacks.
#include "peer_main.hpp"

#include <boost/fiber/buffered_channel.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/pooled_fixedsize_stack.hpp>

#include <vector>

namespace weft::bench {
namespace {

namespace fibers = boost::fibers;

/// `dispatch` runs the fiber at once, which is the faster way for one that ends without waiting.
fibers::fiber start(fibers::launch policy, auto body) {
  static fibers::pooled_fixedsize_stack stacks;
  return {policy, std::allocator_arg, stacks, std::move(body)};
}

void spawn_and_join(stopwatch::duration length) {
  time_batches(length, spawns_per_batch, [] {
    for (int each = 0; each < spawns_per_batch; ++each)
      start(fibers::launch::dispatch, [] {}).join();
  });
}

void start_all_then_join(fibers::launch policy, int count, const auto& body) {
  std::vector<fibers::fiber> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int each = 0; each < count; ++each) all.push_back(start(policy, body));
  for (fibers::fiber& each : all) each.join();
}

void spawn_burst(stopwatch::duration length) {
  time_batches(length, burst_size,
               [] { start_all_then_join(fibers::launch::dispatch, burst_size, [] {}); });
}

void yield_in_turn(stopwatch::duration length) {
  time_batches(length, yielding_fibers * yields_per_fiber, [] {
    start_all_then_join(fibers::launch::post, yielding_fibers, [] {
      for (int each = 0; each < yields_per_fiber; ++each) boost::this_fiber::yield();
    });
  });
}

void ping_pong(stopwatch::duration length) {
  // A channel of size 2 holds one item.
  fibers::buffered_channel<int> there(2);
  fibers::buffered_channel<int> back(2);
  fibers::fiber partner = start(fibers::launch::post, [&] {
    for (int ball = 0; there.pop(ball) == fibers::channel_op_status::success;) back.push(ball);
  });
  time_batches(length, round_trips_per_batch, [&] {
    for (int ball = 0; ball < round_trips_per_batch; ++ball) {
      there.push(ball);
      back.value_pop();
    }
  });
  there.close();
  partner.join();
}

void short_sleeps(stopwatch::duration length) {
  time_sleeps(length, [](auto span) { boost::this_fiber::sleep_for(span); });
}

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  using namespace weft::bench;
  return peer_main(argc, argv,
                   {{"spawn", spawn_and_join},
                    {"burst", spawn_burst},
                    {"yield", yield_in_turn},
                    {"ping-pong", ping_pong},
                    {"sleep", short_sleeps}});
}
