#include <weft/reactor/blocking.hpp>

#include <weft/core/detail/float_mode.hpp>
#include <weft/core/detail/waiter_list.hpp>
#include "core/src/support/errno_keeper.hpp"
#include "reactor/src/blocking/blocking_pool.hpp"
#include "reactor/src/loop/cluster.hpp"

namespace weft::detail {

result<void> run_blocking(function_ref<void()> work, std::stop_source* stop,
                          pool_kind kind) noexcept {
  if (const auto allowed = begin_operation("blocking()"); !allowed) return allowed;
  const errno_keeper callers;
  wait waiting(kind == pool_kind::files ? "a file operation" : "blocking()");
  const cluster& cores = cluster::current("blocking()");
  if (cores.simulated()) {
    if (cores.is_killed() && kind == pool_kind::files) return std::errc::io_error;
    // A real thread would make the simulation unrepeatable. So the work runs on this thread, which
    // poses as a plain thread meanwhile.
    scheduler::make_current(nullptr);
    work();
    scheduler::make_current(waiting.fiber().home);
    return {};
  }
  blocking_pool& pool = kind == pool_kind::files ? cores.file_threads() : cores.blocking_threads();
  const auto in_callers_mode = [work, mode = float_mode::current()] {
    const float_mode own = float_mode::current();
    mode.apply();
    work();
    own.apply();
  };
  blocking_pool::job job(in_callers_mode, waiting.ticket());
  // The job may start before this fiber suspends. If it is a dump, it can trace only parked fibers.
  waiting.fiber().home->finish_parking();
  pool.submit(job);

  if (const wait_status status = waiting.block(); status != wait_status::woken) {
    if (pool.withdraw(job)) return to_result(status);
    if (stop != nullptr) {
      // The stop source's callbacks are user code, and must not begin another wait inside this one.
      scheduler& here = *waiting.fiber().home;
      const scheduler::fiberless shard_context(here,
                                               waiting.fiber().declared_mobile ? nullptr : &here);
      stop->request_stop();
    }
    waiting.block_regardless();
  }
  return job.failure;
}

}  // namespace weft::detail
