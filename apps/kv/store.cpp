#include "kv/store.hpp"

#include <algorithm>

namespace weft::kv {

store::store(const std::optional<storage_options>& storage, memory_limits limits)
    : memory_(limits),
      returning_memory_(spawn({.name = "memory"}, [this] { memory_.return_free_memory(); })),
      writer_(shards_, storage) {}

void store::execute(batch& work, shard_work<operation>& scratch) {
  const bool writes = std::ranges::any_of(
      work.operations, [](const operation& each) { return each.needs != need::reading; });
  if (work.guard != nullptr || work.indivisible || (writes && durable()))
    return writer_.write(work);
  if (work.operations.empty()) return;

  for (operation& each : work.operations) scratch.add(each, each.shard);
  scratch.run([writes, now = wall_clock()](shard& own, unsigned /*number*/, operation* first) {
    if (writes && own.staging()) {
      first->answer = verdict::postponed;
    } else {
      own.run(first, now);
    }
  });
  scratch.clear();
  if (work.operations.front().answer == verdict::postponed) writer_.write(work);
}

}  // namespace weft::kv
