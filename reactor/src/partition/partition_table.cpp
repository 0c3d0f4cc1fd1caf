// The caller's side of calls to partitions.
//
// Where fibers cannot move, neither can partitions: a call is then a call to the shard of the
// partition's home core. Otherwise it needs the partition's own lease, and any core may run it.
// While such a runtime has stealing off, a call goes to the home core and takes the lease there.
#include <weft/reactor/detail/partition_table.hpp>

#include <weft/core/detail/pool_allocator.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/reactor/detail/shard_call.hpp>
#include <weft/reactor/partitioned.hpp>
#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/observe/diagnostics.hpp"
#include "reactor/src/shard/calling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>

namespace weft::detail {
namespace {

constexpr const char* call_to_several = "partitioned::call_all(), map_reduce() or call_batch()";

event_loop& loop_for(const partition_set& set, const char* operation) noexcept {
  event_loop& own = event_loop::of(calling_core(operation));
  if (own.owner().id() != set.cluster_id) refuse_missing_partition();
  return own;
}

/// Chaos sends every other call to a random core, as a thief might have taken it there.
bool takes_detour(scheduler& here) noexcept {
  return here.settings().chaos && here.random().below(2) == 0;
}

void send_on_detour(event_loop& own, partition_call& call) noexcept {
  event_loop::of(own.random_peer()).partitions().post(call);
}

void call_at_home(scheduler& here, unsigned home, partition& part, access_kind kind,
                  function_ref<void()> work) {
  if (home == here.settings().core && !here.settings().chaos) {
    partition_runner::run_inside(here, part, kind, work);
    here.counters().add(counter::calls_inline);
    here.spend_budget();
  } else {
    call_by_message(here, home, [&part, kind, work] {
      partition_runner::run_inside(*scheduler::current(), part, kind, work);
    });
  }
}

partition_runner& present_runner() noexcept {
  return event_loop::of(*scheduler::current()).partitions();
}

/// Returns false if the partition was not free, and `work` has not run.
bool try_at_other_home(scheduler& here, unsigned home, partition& part, access_kind kind,
                       function_ref<void()> work) {
  bool refused = false;
  call_by_message(here, home, [&part, kind, work, &refused] {
    if (!present_runner().try_at_home(part, kind, work)) refused = true;
  });
  return !refused;
}

/// The fiber must have taken the lease.
void run_taken(event_loop& own, partition& part, access_kind kind,
               function_ref<void()> work) noexcept {
  const own_shard_released released(own.fibers());
  own.partitions().run_for_fiber(part, kind, work);
}

void call_with_lease(event_loop& own, partition& part, access_kind kind,
                     function_ref<void()> work) {
  scheduler& here = own.fibers();
  const bool detour = takes_detour(here);
  const bool goes_home = own.partitions().must_send_home(part);
  if (!detour && !goes_home && part.lease.try_take(kind)) {
    run_taken(own, part, kind, work);
    return here.spend_budget();
  }
  wait waiting(*here.running());
  const float_mode mode = float_mode::current();
  std::atomic<std::size_t> unanswered{1};
  partition_call call{.work = work,
                      .target = &part,
                      .kind = kind,
                      .group = waiting.fiber().group,
                      .mode = mode,
                      .caller = waiting.ticket(),
                      .origin = &own,
                      .unanswered = &unanswered};
  if (goes_home) {
    own.partitions().send_home(call);
  } else {
    detour ? send_on_detour(own, call) : own.partitions().line_up(call);
  }
  waiting.block_regardless();
  if (call.mode != mode) call.mode.apply();
}

/// One partition's part of `call_each`.
struct piece {
  void operator()() noexcept {
    const float_mode mode = float_mode::current();
    try {
      (*work)(place);
    } catch (...) {
      error = std::current_exception();
    }
    // Several partitions could not all leave their mode to the caller, so none does.
    if (float_mode::current() != mode) mode.apply();
    done = true;
  }

  partition_call call{.work = *this};
  const function_ref<void(std::size_t)>* work = nullptr;
  std::size_t place = 0;
  unsigned home = 0;
  bool done = false;
  std::exception_ptr error;
};

/// It leaves out the partitions whose leases are taken.
void call_each_at_home(std::span<piece> pieces) {
  pooled_vector<unsigned> homes;
  homes.reserve(std::min<std::size_t>(pieces.size(), core_count()));
  for (const piece& each : pieces) {
    if (homes.empty() || homes.back() != each.home) homes.push_back(each.home);
  }
  const auto run_at_home = [pieces](unsigned core) {
    scheduler& here = *scheduler::current();
    for (piece& each : std::ranges::equal_range(pieces, core, {}, &piece::home)) {
      if (here.settings().fibers_move) {
        std::ignore = present_runner().try_at_home(*each.call.target, each.call.kind, each);
      } else {
        partition_runner::run_inside(here, *each.call.target, each.call.kind, each);
      }
    }
  };
  call_on_cores(homes, run_at_home, call_to_several);
}

/// The caller runs the free partitions until its slice is over, and leaves the rest to its core's
/// loop and to thieves.
void call_each_with_lease(event_loop& own, std::span<piece> pieces) noexcept {
  scheduler& here = own.fibers();
  wait waiting(*here.running());
  std::atomic<std::size_t> unanswered{0};
  std::size_t left_over = 0;
  partition_calls refused;
  partition_calls untried;
  bool has_time = here.shares_work();  // With stealing off, the loop sends each call home.
  for (piece& each : pieces) {
    if (each.done) continue;
    partition_call& call = each.call;
    if (has_time && !takes_detour(here) && call.target->lease.try_take(call.kind)) {
      run_taken(own, *call.target, call.kind, each);
      has_time = !here.slice_is_over();
      continue;
    }
    call.group = waiting.fiber().group;
    call.mode = float_mode::current();
    call.caller = waiting.ticket();
    call.origin = &own;
    call.unanswered = &unanswered;
    (has_time ? refused : untried).push_back(call);
    ++left_over;
  }
  if (left_over == 0) return here.spend_budget();
  unanswered.store(left_over, std::memory_order_relaxed);
  if (!untried.empty()) own.partitions().queue(std::move(untried));
  while (partition_call* call = refused.pop_front()) {
    takes_detour(here) ? send_on_detour(own, *call) : own.partitions().line_up(*call);
  }
  waiting.block_regardless();
}

}  // namespace

partition_table::partition_table(unsigned count, std::string_view name) {
  const event_loop& own = event_loop::of(*running_fiber("making a partitioned<T>").home);
  if (count == 0 || count > most_partitions) {
    throw std::invalid_argument(fmt::format("a partitioned<T> has from 1 to {} partitions, not {}",
                                            most_partitions, count));
  }
  set_ = std::make_unique<partition_set>();
  set_->partitions = std::vector<partition>(count);
  set_->cores_per_partition = ((std::uint64_t{own.owner().size()} << 32) + count - 1) / count;
  set_->cluster_id = own.owner().id();
  for (unsigned index = 0; index < count; ++index) {
    partition& part = set_->partitions[index];
    part.last_core = part.home = set_->home_of(index);
  }
  own.diagnostics().partitions().add(*set_, name);
}

partition_table::~partition_table() {
  loop_for(*set_, "destroying a partitioned<T>").diagnostics().partitions().remove(*set_);
}

void partition_table::check_destruction() const noexcept {
  loop_for(*set_, "destroying a partitioned<T>");
  for (partition& each : set_->partitions) {
    if (!each.lease.try_take(access_kind::write)) {
      panic(
          "a partitioned<T> was destroyed during a call to it: join the fibers that use it first");
    }
    partition_calls none;
    each.lease.release(access_kind::write, none);
  }
}

void partition_table::call(unsigned index, access_kind kind, function_ref<void()> work) const {
  event_loop& own =
      loop_for(*set_, kind == access_kind::read ? "partitioned::read()" : "partitioned::call()");
  partition& part = set_->partitions[index];
  scheduler& here = own.fibers();
  const unsigned home = set_->home_of(index);
  if (!here.settings().fibers_move) {
    call_at_home(here, home, part, kind, work);
  } else if (here.shares_work() || home == own.core()) {
    call_with_lease(own, part, kind, work);
  } else if (!try_at_other_home(here, home, part, kind, work)) {
    call_with_lease(event_loop::of(*scheduler::current()), part, kind, work);
  }
}

void partition_table::call_each(std::span<const unsigned> indices, access_kind kind,
                                function_ref<void(std::size_t)> work) const {
  event_loop& own = loop_for(*set_, call_to_several);
  pooled_vector<piece> pieces(indices.size());
  for (std::size_t place = 0; place < indices.size(); ++place) {
    piece& each = pieces[place];
    each.call.target = &set_->partitions[indices[place]];
    each.call.kind = kind;
    each.work = &work;
    each.place = place;
    each.home = set_->home_of(indices[place]);
  }
  if (own.fibers().running()->group == background_index) {
    // Each call waits for spare time, so that a scan never holds a core for long.
    for (piece& each : pieces) {
      call(indices[each.place], kind, each);
      maybe_yield();
    }
  } else if (!own.fibers().shares_work()) {
    call_each_at_home(pieces);
  }
  if (!std::ranges::all_of(pieces, &piece::done)) {
    call_each_with_lease(event_loop::of(*scheduler::current()), pieces);
  }
  throw_first_error(pieces, "a call to several partitions");
}

void refuse_missing_partition() noexcept {
  panic(
      "a partition was used before it was built, after it was destroyed, or from another runtime");
}

}  // namespace weft::detail
