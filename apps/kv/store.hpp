// The keys, as connections see them.
#pragma once

#include <weft/core/spawn.hpp>
#include <weft/reactor/sharded.hpp>
#include "kv/keys/shard_work.hpp"
#include "kv/memory/memory_budget.hpp"
#include "kv/writer.hpp"

#include <optional>

namespace weft::kv {

class store {
 public:
  /// Without `storage`, the keys are in memory only.
  store(const std::optional<storage_options>& storage, memory_limits limits);

  /// Runs the operations in order, as one step that no other call sees half done. With a log, it
  /// returns once their writes are synced. Writes that cannot be made are `refused`, and the other
  /// operations are done without them. `scratch` is the caller's own, and is left empty.
  void execute(batch& work, shard_work<operation>& scratch);

  [[nodiscard]] sharded<shard>& shards() noexcept { return shards_; }
  [[nodiscard]] memory_budget& memory() noexcept { return memory_; }
  [[nodiscard]] bool writes_fail() const noexcept { return writer_.failing(); }
  [[nodiscard]] bool durable() const noexcept { return writer_.durable(); }

 private:
  memory_budget memory_;
  task<> returning_memory_;
  sharded<shard> shards_{memory_};
  writer writer_;
};

}  // namespace weft::kv
