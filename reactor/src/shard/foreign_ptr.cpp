#include <weft/reactor/foreign_ptr.hpp>

#include <weft/reactor/detail/shard_call.hpp>
#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/loop/shard_loan.hpp"

namespace weft::detail {

homebound::homebound() noexcept
    : cluster_id_(current_cluster_id("make_foreign()")), core_(pinned_core("make_foreign()")) {}

void homebound::destroy_at_home() noexcept {
  if (!core_within(cluster_id_)) {
    if (!cluster::post_from_outside(cluster_id_, core_, message_)) delete this;
    return;
  }
  scheduler& here = *scheduler::current();
  event_loop& own = event_loop::of(here);
  event_loop& home = own.owner().loop(core_);
  const auto destroy = [&] {
    const scheduler::fiberless shard_context(here, &home.fibers());
    delete this;
  };
  if (!here.settings().chaos) {
    const bool inside_home = here.running() == nullptr && here.acts_for() == &home.fibers();
    if (inside_home || (&home == &own && here.shard().is_held())) return destroy();
    if (&home == &own) {
      if (const shard_loan loan(own, home); loan) return destroy();
    }
  }
  // Whatever goes to another core follows this through its mailbox, but an inline call would not.
  if (fiber_record* dropper = here.acting_fiber(); dropper && dropper->home == &home.fibers()) {
    dropper->dropped_at_home = true;
  }
  here.counters().add(counter::posts_sent);
  home.post(message_);
}

}  // namespace weft::detail
