// A thread that computes gives its own backtrace, in a signal handler. The signal comes from a
// timer on the thread's CPU time, so it cannot arrive while the thread waits in the kernel. A
// thread that does wait is left alone, and its stack is searched for return addresses.
//
// There is one probe at a time. `asked` holds the thread's id, until the handler takes it to write
// `trace` or the prober takes it back. `answered` releases the trace.
#include "reactor/src/observe/core_probe.hpp"

#include "reactor/src/io/uring/poke_handler.hpp"
#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/observe/diagnostics.hpp"
#include "reactor/src/observe/thread_status.hpp"

#include <fmt/format.h>

#include <linux/futex.h>
#include <sys/uio.h>
#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

struct {
  std::mutex mutex;
  std::atomic<int> asked{0};
  std::atomic<bool> answered{false};
  backtrace trace;
} probing;

/// Safely reads memory that another thread may be changing or freeing. Returns the count of bytes
/// read.
std::size_t peek(const void* from, void* into, std::size_t size) noexcept {
  const iovec local{into, size};
  const iovec remote{const_cast<void*>(from), size};
  return static_cast<std::size_t>(
      std::max<ssize_t>(::process_vm_readv(::getpid(), &local, 1, &remote, 1, 0), 0));
}

const void* as_address(std::uintptr_t number) noexcept {
  return reinterpret_cast<const void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

call_stack guess_calls(const kernel_entry& entry, symbols& names) {
  call_stack words(1024);
  words.resize(peek(as_address(entry.stack), static_cast<void*>(words.data()),
                    words.size() * sizeof(void*)) /
               sizeof(void*));
  std::erase_if(words, [&](const void* word) { return !names.could_be_return_address(word); });
  words.insert(words.begin(), as_address(entry.instruction));
  words.resize(std::min<std::size_t>(words.size(), 16));
  return words;
}

/// The libraries' locks are told apart by the value that each expects to find in its futex.
const char* likely_cause_of(const kernel_entry& entry) noexcept {
  if (!entry.awaits_futex() ||
      (static_cast<int>(entry.arguments[1]) & FUTEX_CMD_MASK) != FUTEX_WAIT)
    return nullptr;
  const auto expected = static_cast<std::uint32_t>(entry.arguments[2]);
  constexpr std::uint32_t static_in_progress = 0x10100;
  constexpr std::uint32_t mutex_contended = 2;
  if (expected == static_in_progress) {
    return "It waits for the initialiser of a local static. If that is suspended in another fiber "
           "of this core, neither can go on: use weft::once<T>.";
  }
  if (expected == mutex_contended) {
    return "It seems to wait for a std::mutex. If a suspended fiber of this core holds that, "
           "neither can go on: use weft::mutex.";
  }
  if (expected % 4 == 1) {  // the bits above count the forks
    return "It seems to wait for the initialiser of a std::call_once. If that is suspended in "
           "another fiber of this core, neither can go on: use weft::call_once().";
  }
  return nullptr;
}

/// Waits for the handler, for as long as it may still run in the core's present turn. On a loaded
/// machine, many ticks in a row can find another thread on the CPU.
void await_answer(const event_loop& core, const thread_status& status) {
  const time_point turn = core.busy_since();
  const time_point give_up = now() + 1s;
  do {
    std::this_thread::sleep_for(1ms);
  } while (!probing.answered.load() && core.busy_since() == turn && !status.is_blocked() &&
           now() < give_up);
}

/// Asks the core's thread for its backtrace. The result is empty if the thread is not running, or
/// has the signal blocked.
call_stack ask_for_calls(const event_loop& core, const thread_status& status) {
  const int thread = core.io().thread_id();
  const int signal = core.owner().settings().poke_signal;
  const std::lock_guard one_at_a_time(probing.mutex);
  backtrace::prepare();
  try {
    // The handler stays until the runtime stops, since a signal may be pending after its timer has
    // gone.
    if (!core.diagnostics().probe_handler())
      core.diagnostics().probe_handler() = std::make_shared<poke_handler>(signal);
    cpu_timer timer(thread, signal);
    probing.answered.store(false);
    probing.asked.store(thread);
    timer.start(500us);
    await_answer(core, status);
  } catch (const std::system_error&) {
    return {};
  }
  if (probing.asked.exchange(0) == thread) return {};
  while (!probing.answered.load()) std::this_thread::yield();

  // Skip the handler's own frames, which end with the C library's return from the signal.
  constexpr std::size_t own_frames = 3;
  return probing.trace.calls(own_frames);
}

std::string name_of(const fiber_record& fiber) {
  decltype(fiber_record::name) name{};
  peek(&fiber.name, name.data(), name.size() - 1);
  return fiber_record::label_for(name.data());
}

}  // namespace

[[gnu::noinline]] void answer_probe() noexcept {
  // The unwinder may be holding its lock. The timer will fire again.
  if (std::uncaught_exceptions() > 0) return;
  if (int own = ::gettid(); probing.asked.compare_exchange_strong(own, 0)) {
    probing.trace.take();
    probing.answered.store(true);
  }
}

std::string core_reading::details(symbols& names) const {
  const std::string frames = names.describe(calls, blocked);
  return likely_cause != nullptr ? fmt::format("    {}\n{}", likely_cause, frames) : frames;
}

std::optional<core_reading> probe(const event_loop& core, symbols& names) {
  const scheduler& fibers = core.fibers();
  const auto occupant = [&] {
    return fibers.running() != nullptr ? fibers.running() : fibers.hidden();
  };
  core_reading seen;
  seen.busy_since = core.busy_since();
  seen.fiber = occupant();
  if (seen.busy_since == never) return std::nullopt;

  if (seen.fiber == nullptr) {
    seen.doing = "a shard call or a timer's callback";
  } else {
    seen.doing = fmt::format("{}{}", fibers.running() != nullptr ? "" : "a shard call of ",
                             name_of(*seen.fiber));
  }
  const thread_status thread(core.io().thread_id());
  if (!thread.is_blocked()) seen.calls = ask_for_calls(core, thread);
  seen.blocked = seen.calls.empty() && thread.is_blocked();
  if (const auto entry = seen.blocked ? thread.entry() : std::nullopt) {
    seen.calls = guess_calls(*entry, names);
    seen.likely_cause = likely_cause_of(*entry);
  }
  if (core.busy_since() != seen.busy_since || occupant() != seen.fiber) return std::nullopt;
  return seen;
}

}  // namespace weft::detail
