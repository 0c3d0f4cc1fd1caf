#include <weft/core/detail/require.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/wait.hpp>
#include "core/src/fiber/scheduler.hpp"

#include <fmt/core.h>

namespace weft::detail {

void refuse_on_plain_thread(const char* operation) noexcept {
  panic(fmt::format(
      "{} was used on a thread that is not one of weft's cores: move it into a fiber, such as the "
      "function given to weft::run() or runtime::submit()",
      operation));
}

void refuse_mobile(const char* operation, const fiber_record& self) noexcept {
  panic(fmt::format(
      "{} is for pinned fibers, but {} is mobile and may change cores at any suspension: use "
      "sharded::call(), or spawn the fiber with weft::on_core()",
      operation, self.label()));
}

void refuse_other_core(const char* object) noexcept {
  panic(
      fmt::format("{} was used on core {}, which did not make it: reach it with call(), or from a "
                  "fiber spawned "
                  "with weft::on_core()",
                  object, scheduler::current()->apparent_core().settings().core));
}

void refuse_without_shard(const char* operation) noexcept {
  panic(fmt::format(
      "{} is for code that belongs to one core, but this code may run on any (inside a call to a "
      "partitioned<T>, or a stop callback of a mobile fiber): do it outside, or keep that state in "
      "a sharded<T>",
      operation));
}

void refuse_in_shard_context(const char* operation) noexcept {
  panic(fmt::format(
      "{} needs a fiber, but this code runs in shard context, which cannot suspend (inside a "
      "call() or read(), a local_timer's callback or a foreign_ptr's deletion): do it before "
      "or after that, spawn a fiber for it, or on a sharded<T> use call_in_fiber()",
      operation));
}

bool in_fiber() noexcept {
  const scheduler* here = scheduler::current();
  return here != nullptr && here->running() != nullptr;
}

void require_fiber(const char* operation) noexcept {
  running_fiber(operation);
}

unsigned require_core(const char* operation) noexcept {
  return scheduler::required(operation).settings().core_count;
}

}  // namespace weft::detail
