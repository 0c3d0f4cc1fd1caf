#include "steal/src/steal_queue.hpp"

#include "support/variants.hpp"

#include <algorithm>
#include <thread>

namespace weft::test {
namespace {

TEST_CASE("the queue is first in, first out, and a thief takes the older half", "[steal]") {
  detail::steal_queue<int, 8> queue;
  decltype(queue)::batch batch{};
  std::array<int, 9> items{};
  CHECK(queue.take_half(batch).empty());
  for (std::size_t index = 0; index < 8; ++index) CHECK(queue.push(items.at(index)) == index + 1);
  CHECK(queue.push(items[8]) == 0);

  CHECK(queue.pop() == items.data());
  CHECK(std::ranges::equal(queue.take_half(batch),
                           std::array{&items[1], &items[2], &items[3], &items[4]}));
  CHECK(queue.pop() == &items[5]);
  CHECK(queue.size() == 2);
}

TEST_CASE("each item goes to exactly one taker, in a tiny queue", "[steal]") {
  using tiny_queue = detail::steal_queue<int, 4>;
  tiny_queue queue;
  std::vector<int> taken(static_cast<std::size_t>(scaled(1'000'000)));
  std::atomic<std::size_t> stolen{0};
  {
    const auto steal = [&](const std::stop_token& stop) {
      tiny_queue::batch batch{};
      while (!stop.stop_requested()) {
        for (int* item : queue.take_half(batch)) stolen += static_cast<std::size_t>(++*item);
      }
    };
    const std::jthread first(steal);
    const std::jthread second(steal);
    for (int& item : taken) {
      while (queue.push(item) == 0) {
        int* own = stolen > 0 ? queue.pop() : nullptr;
        if (own != nullptr) ++*own;
      }
    }
    while (int* own = queue.pop()) ++*own;
  }
  CHECK(stolen > 0);
  CHECK(std::ranges::count(taken, 1) == std::ssize(taken));
}

}  // namespace
}  // namespace weft::test
