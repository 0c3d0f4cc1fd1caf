// A thread that computes gives its own backtrace, in a signal handler. The signal comes from a
// timer on the thread's CPU time, so it cannot arrive while the thread waits in the kernel. A
// thread that does wait is left alone, and its stack is searched for return addresses.
//
// There is one probe at a time. `asked` holds the thread's id, until the handler takes it to write
// `frames` or the prober takes it back. `depth` releases the frames.
#include "core_probe.hpp"

#include <weft/reactor/detail/cluster.hpp>
#include "poke_handler.hpp"

#include <fmt/format.h>

#include <execinfo.h>
#include <sys/uio.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <ctime>
#include <exception>
#include <fstream>
#include <functional>
#include <mutex>
#include <thread>

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

struct {
  std::mutex mutex;
  std::atomic<int> asked{0};
  std::atomic<int> depth{-1};
  std::array<void*, deepest_call_stack> frames{};
} probing;

/// What pthread_getcpuclockid(3) gives, from a thread's id, which is safe after its end.
clockid_t cpu_clock_of(int thread) noexcept {
  constexpr int of_thread_by_scheduler = 6;
  return ~thread * 8 + of_thread_by_scheduler;
}

/// Memory that another thread may be changing or freeing. Returns the count of bytes read.
std::size_t peek(const void* from, void* into, std::size_t size) noexcept {
  const iovec local{into, size};
  const iovec remote{const_cast<void*>(from), size};
  return static_cast<std::size_t>(
      std::max<ssize_t>(::process_vm_readv(::getpid(), &local, 1, &remote, 1, 0), 0));
}

call_stack guess_calls(int thread) {
  std::ifstream system_call(fmt::format("/proc/self/task/{}/syscall", thread));
  std::string number;
  void* stack_pointer = nullptr;  // these are the last two on the line
  void* instruction = nullptr;
  system_call >> number;
  for (void* next = nullptr; system_call >> next;) stack_pointer = std::exchange(instruction, next);
  if (stack_pointer == nullptr) return {};

  call_stack words(1024);
  words.resize(peek(stack_pointer, static_cast<void*>(words.data()), words.size() * sizeof(void*)) /
               sizeof(void*));
  std::erase_if(words, std::not_fn(symbols::is_code));
  words.insert(words.begin(), instruction);
  words.resize(std::min<std::size_t>(words.size(), 16));
  return words;
}

/// Empty if the thread does not run, or has the signal blocked.
call_stack ask_for_calls(const event_loop& core) {
  const int thread = core.io().thread_id();
  const int signal = core.owner().settings().poke_signal;
  const std::lock_guard one_at_a_time(probing.mutex);
  ::backtrace(probing.frames.data(), 1);  // loads the unwinder, which a handler must not do
  // Until the runtime stops, since a signal may be pending after its timer has gone.
  if (!core.owner().probe_handler)
    core.owner().probe_handler = std::make_shared<poke_handler>(signal);

  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event._sigev_un._tid = thread;
  timer_t timer{};
  if (::timer_create(cpu_clock_of(thread), &event, &timer) != 0) return {};
  probing.depth.store(-1);
  probing.asked.store(thread);
  constexpr timespec soon{.tv_sec = 0, .tv_nsec = 500'000};
  const itimerspec again_and_again{.it_interval = soon, .it_value = soon};
  ::timer_settime(timer, 0, &again_and_again, nullptr);
  for (int waits = 0; waits < 40 && probing.depth.load() < 0; ++waits) {
    std::this_thread::sleep_for(1ms);
  }
  ::timer_delete(timer);
  if (probing.asked.exchange(0) == thread) return {};
  while (probing.depth.load() < 0) std::this_thread::yield();

  // Less the handler's own frames, which end with the C library's return from the signal.
  constexpr int own_frames = 3;
  const int depth = probing.depth.load();
  call_stack calls(probing.frames.begin() + std::min(depth, own_frames),
                   probing.frames.begin() + depth);
  return calls;
}

/// The runtime's frames that every backtrace would have.
bool is_plumbing(std::string_view frame) noexcept {
  constexpr std::array parts{
      "context_", "function_ref<>", "scheduler::", "wait::", "fiber_record::", "park_"};
  constexpr std::string_view own = "weft::detail::";
  return frame.starts_with(own) && std::ranges::any_of(parts, [&](const char* part) {
           return frame.substr(own.size()).starts_with(part);
         });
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
    probing.depth.store(::backtrace(probing.frames.data(), deepest_call_stack));
  }
}

std::optional<core_reading> probe(const event_loop& core) {
  const scheduler& fibers = core.fibers;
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
  if (!is_blocked(core)) seen.calls = ask_for_calls(core);
  seen.blocked = seen.calls.empty() && is_blocked(core);
  if (seen.blocked) seen.calls = guess_calls(core.io().thread_id());
  if (core.busy_since() != seen.busy_since || occupant() != seen.fiber) return std::nullopt;
  return seen;
}

bool is_blocked(const event_loop& core) {
  std::string status;
  std::getline(std::ifstream(fmt::format("/proc/self/task/{}/stat", core.io().thread_id())),
               status);
  const std::string after_name = status.substr(status.rfind(')') + 1);
  return after_name.starts_with(" S") || after_name.starts_with(" D");
}

duration cpu_time_of(const event_loop& core) noexcept {
  timespec used{};
  ::clock_gettime(cpu_clock_of(core.io().thread_id()), &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

std::string describe_calls(const call_stack& calls, symbols& names, bool guessed) {
  std::string text;
  for (const void* each : calls) {
    const std::string frame = each != nullptr ? names.describe(each) : "";
    if (!frame.empty() && !is_plumbing(frame))
      text += fmt::format("    {}{}\n", guessed ? "? " : "", frame);
  }
  return text;
}

}  // namespace weft::detail
