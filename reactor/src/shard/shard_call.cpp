#include <weft/reactor/detail/shard_call.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/nursery.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/pool_allocator.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/detail/wait.hpp>
#include <weft/core/this_fiber.hpp>
#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/loop/shard_loan.hpp"
#include "reactor/src/shard/calling.hpp"

#include <fmt/core.h>

#include <exception>
#include <optional>

namespace weft::detail {
namespace {

/// The thread must hold the lease of `shard`.
void run_inline(scheduler& here, scheduler& shard, function_ref<void()> work) noexcept {
  const scheduler::fiberless shard_context(here, &shard);
  if (here.meter().times_next_call()) {
    const time_point start = here.host().now();
    work();
    here.meter().timed_call(start, here.host().now());
  } else {
    work();
  }
  here.counters().add(counter::calls_inline);
}

/// The caller's stack may be small, and a call to another core is promised a thread's.
void run_borrowed(scheduler& here, scheduler& shard, function_ref<void()> work) noexcept {
  const float_mode mode = float_mode::current();
  float_mode left;
  here.run_on_thread_stack(
      [&] { left = run_in_mode(here, mode, [&] { run_inline(here, shard, work); }); });
  if (left != mode) left.apply();
  here.counters().add(counter::calls_borrowed);
}

/// `in_order` says that `work` must not overtake a part of a call to several shards. That call may
/// have had its effect on other shards already.
///
/// Inlined, its frame would push a message away from the closure that the receiver prefetches too.
[[gnu::noinline]] bool try_on_loan(scheduler& here, scheduler& shard, function_ref<void()> work,
                                   bool in_order) noexcept {
  event_loop& own = event_loop::of(here);
  event_loop& owner = event_loop::of(shard);
  std::optional<own_shard_released> released;
  {
    const shard_loan loan(own, owner);
    if (!loan) return false;
    released.emplace(here);
    loan.answer_waiting_calls();
    if (in_order && owner.calls().has_calls()) return false;
    &shard == &here ? run_inline(here, shard, work) : run_borrowed(here, shard, work);
  }
  shard_loan::help(own, owner);  // The loan may have turned other callers away.
  return true;
}

/// Runs `work` on the calling thread if that can have the shard at once, or returns false.
bool try_without_message(scheduler& here, unsigned core, function_ref<void()> work, bool in_order) {
  const core_settings& settings = here.settings();
  const bool has_lease = core == settings.core && here.shard().is_held();
  if (settings.chaos && (has_lease || here.random().below(2) == 0)) return false;
  if (has_lease) {
    if (in_order && event_loop::of(here).calls().has_calls()) return false;
    run_inline(here, here, work);
    return true;
  }
  return here.shard().lends() && try_on_loan(here, here.checked_peer(core), work, in_order);
}

/// One core's part of `call_on_cores`.
struct part {
  void operator()() noexcept {
    if (mode) mode->apply();
    try {
      (*work)(core);
    } catch (...) {
      error = std::current_exception();
    }
  }

  call_part message{*this};
  const function_ref<void(unsigned)>* work = nullptr;
  unsigned core = 0;
  std::optional<float_mode> mode;  ///< The caller's, if the loops have another.
  std::exception_ptr error;
};

/// Follows the caller's steps in call_order.hpp.
void send_in_order(scheduler& here, call_header& header, std::span<part> parts) noexcept {
  const auto loop_of = [&](const part& each) -> event_loop& {
    return event_loop::of(here.host().peer(each.core));
  };
  call_exchange& own = event_loop::of(here).calls();
  own.open(header, parts.size());
  if (parts.size() == 1) own.stamp(header);
  for (part& each : parts) loop_of(each).mail().calls.push(each.message);
  if (parts.size() > 1) own.stamp(header);
  for (const part& each : parts) loop_of(each).wake();
}

/// It is not inlined, for the same reason as `try_on_loan`.
[[gnu::noinline]] void send_with_header(event_loop& own, event_loop& target, call_message& message,
                                        wait& waiting) noexcept {
  call_header header{.group = waiting.fiber().group};
  message.header = &header;
  own.calls().send(target, message);
  waiting.block_regardless();
  message.header = nullptr;
}

/// A call to several shards cannot wait for its group's turn once it has its place in their order.
/// So a background fiber first waits for a turn on each of them that is busy.
void await_turns(std::span<const unsigned> cores, const char* operation) {
  for (const unsigned core : cores) {
    scheduler& here = calling_core(operation);
    if (core != here.settings().core &&
        event_loop::of(here.checked_peer(core)).busy_since() != never) {
      call_by_message(here, core, [] {});
    }
  }
}

}  // namespace

void call_by_message(scheduler& here, unsigned core, function_ref<void()> work) {
  wait waiting(*here.running());
  event_loop& own = event_loop::of(here);
  const bool stays = !(waiting.fiber().movable && here.shares_work());
  const float_mode mode = float_mode::current();
  const auto in_callers_mode = [&] {
    mode.apply();
    work();
  };
  alignas(cache_line) call_message message{
      .work = mode == here.loop_float_mode() ? work : function_ref<void()>(in_callers_mode),
      .caller = waiting.ticket(),
      .reply_to = stays ? &own : nullptr,
      .mode = here.loop_float_mode()};
  event_loop& target = event_loop::of(here.checked_peer(core));
  if (waiting.fiber().group == default_index) [[likely]] {
    own.calls().send(target, message);
    waiting.block_regardless();
  } else {
    send_with_header(own, target, message, waiting);
  }
  if (message.mode != mode) message.mode.apply();
}

void begin_call_in_fiber() noexcept {
  calling_core("sharded::call_in_fiber()");
}

void call_on_core(unsigned core, function_ref<void()> work) {
  scheduler& here = calling_core("sharded::call()");
  if (try_without_message(here, core, work, false)) {
    here.spend_budget();
  } else {
    call_by_message(here, core, work);
  }
}

void call_on_cores(std::span<const unsigned> cores, function_ref<void(unsigned)> work,
                   const char* operation) {
  if (running_fiber(operation).group == background_index) await_turns(cores, operation);
  scheduler& here = calling_core(operation);
  if (cores.empty()) return;
  wait waiting(*here.running());
  pooled_vector<part> parts(cores.size());
  call_header header{.group = waiting.fiber().group};
  const float_mode mode = float_mode::current();
  for (std::size_t index = 0; index < cores.size(); ++index) {
    part& each = parts[index];
    each.work = &work;
    each.core = cores[index];
    if (mode != here.loop_float_mode()) each.mode = mode;
    each.message.caller = waiting.ticket();
    each.message.header = &header;
  }
  if (cores.size() == 1 && try_without_message(here, cores[0], parts.front(), true)) {
    // Several shards could not all leave their mode to the caller, so none does.
    if (float_mode::current() != mode) mode.apply();
    here.spend_budget();
  } else {
    send_in_order(here, header, parts);
    waiting.block_regardless();
  }
  throw_first_error(parts, "a call to several shards");
}

void on_each_core_regardless(function_ref<bool(unsigned)> wanted,
                             function_ref<void(unsigned)> work) noexcept {
  constexpr const char* operation = "destroying a sharded<T>";
  require_fiber(operation);
  const shield regardless;
  nursery fibers(nursery::kind::inheriting, operation);
  for (unsigned core = 0; core < core_count();) {
    try {
      if (wanted(core)) fibers.spawn(on_core(core), [work, core] { work(core); });
      ++core;
    } catch (const std::system_error& shortage) {
      report(fmt::format("waiting for a stack: {}", shortage.what()));
      static_cast<void>(sleep_for(std::chrono::seconds(1)));
    }
  }
  fibers.wait_for_members();
}

std::uint64_t current_cluster_id(const char* operation) noexcept {
  return cluster::current(operation).id();
}

std::optional<unsigned> core_within(std::uint64_t cluster_id) noexcept {
  const scheduler* here = scheduler::current();
  if (here == nullptr || event_loop::of(*here).owner().id() != cluster_id) return std::nullopt;
  return here->settings().core;
}

unsigned pinned_core(const char* operation) noexcept {
  return scheduler::pinned(operation).settings().core;
}

void require_shard(unsigned shard) {
  static_cast<void>(scheduler::required("sharded::call_batch()").checked_peer(shard));
}

void refuse_missing_shard() noexcept {
  panic("a shard was used before it was built, after it was destroyed, or from another runtime");
}

}  // namespace weft::detail
