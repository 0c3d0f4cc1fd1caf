#include <weft/reactor/foreign_ptr.hpp>

#include <weft/reactor/detail/shard_call.hpp>
#include "reactor/src/loop/cluster.hpp"

namespace weft::detail {

homebound::homebound() noexcept
    : cluster_id_(current_cluster_id("make_foreign()")), core_(pinned_core("make_foreign()")) {}

void homebound::destroy_at_home() noexcept {
  const std::optional<unsigned> here = core_within(cluster_id_);
  if (!here) {
    if (!cluster::post_from_outside(cluster_id_, core_, message_)) delete this;
    return;
  }
  scheduler& fibers = *scheduler::current();
  if (*here == core_ && !fibers.settings().chaos) {
    const scheduler::fiberless shard_context(fibers);
    delete this;
  } else {
    fibers.counters().add(counter::posts_sent);
    event_loop::of(fibers).owner().loop(core_).post(message_);
  }
}

}  // namespace weft::detail
