#include <weft/reactor/detail/shard_call.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/wait.hpp>
#include <weft/reactor/detail/cluster.hpp>

#include <fmt/core.h>

#include <stdexcept>

namespace weft::detail {

void call_on_core(unsigned core, function_ref<void()> work) {
  scheduler& here = scheduler::required("sharded::call()");
  if (here.running() == nullptr) {
    panic(
        "a call() inside a call() is refused, since it might have to wait: return from the first "
        "and then make the second");
  }
  const scheduler_settings& settings = here.settings();
  if (core >= settings.core_count) {
    throw std::out_of_range(
        fmt::format("there is no shard {}: the shards are 0 to {}", core, settings.core_count - 1));
  }

  if (core == settings.core && !settings.chaos) {
    {
      const scheduler::fiberless shard_context(here);
      work();
    }
    here.counters.add(counter::calls_inline);
    here.spend_budget();
    return;
  }
  wait waiting(*here.running());
  call_message message{.work = work, .caller = waiting.ticket()};
  event_loop::of(here).owner().loop(core).send(message);
  waiting.block_regardless();
}

unsigned pinned_core(const char* operation) noexcept {
  const scheduler& here = scheduler::required(operation);
  if (const fiber_record* fiber = here.running(); fiber != nullptr && fiber->declared_mobile) {
    panic(fmt::format(
        "{} is for pinned fibers, but {} is mobile and may change cores at any suspension: reach "
        "the shard with call(), or spawn the fiber with weft::on_core()",
        operation, fiber->label()));
  }
  return here.settings().core;
}

void refuse_missing_shard() noexcept {
  panic("a shard was used before it was built, after it was destroyed, or from another runtime");
}

}  // namespace weft::detail
