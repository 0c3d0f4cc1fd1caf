#include "reactor/src/observe/thread_status.hpp"

#include <weft/core/result.hpp>

#include <fmt/core.h>

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <system_error>

namespace weft::detail {
namespace {

/// What pthread_getcpuclockid(3) gives, but from a thread's id.
clockid_t cpu_clock_of(int thread) noexcept {
  constexpr int of_thread_by_scheduler = 6;
  return ~thread * 8 + of_thread_by_scheduler;
}

duration reading_of(clockid_t clock) noexcept {
  timespec used{};
  ::clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

descriptor open_thread_file(int thread, const char* name) {
  std::array<char, 64> path{};  // The patrol for stuck cores must work when memory is short.
  fmt::format_to_n(path.data(), path.size() - 1, "/proc/self/task/{}/{}", thread, name);
  return descriptor(::open(path.data(), O_RDONLY | O_CLOEXEC));
}

/// The start of a file in /proc, which is made anew for each read. A zero byte follows it.
std::array<char, 256> read_start_of(const descriptor& file) noexcept {
  std::array<char, 256> text{};
  if (::pread(file.get(), text.data(), text.size() - 1, 0) < 0) text[0] = '\0';
  return text;
}

}  // namespace

bool kernel_entry::awaits_futex() const noexcept {
  const int command = static_cast<int>(arguments[1]) & FUTEX_CMD_MASK;
  return system_call == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
         arguments[3] == 0;
}

thread_status::thread_status(int thread)
    : stat_(open_thread_file(thread, "stat")), system_call_(open_thread_file(thread, "syscall")) {}

char thread_status::state() const noexcept {
  const auto text = read_start_of(stat_);
  const std::string_view line = text.data();  // "ID (NAME) STATE ..."
  const std::size_t name_end = line.rfind(')');
  return name_end != std::string_view::npos && name_end + 2 < line.size() ? line[name_end + 2]
                                                                          : 'R';
}

bool thread_status::is_blocked() const noexcept {
  const char letter = state();
  return letter == 'S' || letter == 'D';
}

std::optional<kernel_entry> thread_status::entry() const noexcept {
  // "running", or "NUMBER [SIX ARGUMENTS] STACK INSTRUCTION"
  auto text = read_start_of(system_call_);
  char* next = text.data();
  kernel_entry found{.system_call = std::strtol(next, &next, 10)};
  if (next == text.data()) return std::nullopt;
  const auto next_word = [&next] { return std::strtoul(next, &next, 16); };
  if (found.system_call >= 0) std::ranges::generate(found.arguments, next_word);
  found.stack = next_word();
  found.instruction = next_word();
  return found;
}

duration cpu_time_of(int thread) noexcept {
  return reading_of(cpu_clock_of(thread));
}

duration process_cpu_time() noexcept {
  return reading_of(CLOCK_PROCESS_CPUTIME_ID);
}

std::optional<duration> run_queue_wait_of(int thread) {
  // "TIME_ON_A_CPU TIME_WAITING TIMES_SCHEDULED", in nanoseconds
  const auto text = read_start_of(open_thread_file(thread, "schedstat"));
  const char* const second = std::strchr(text.data(), ' ');
  if (second == nullptr) return std::nullopt;
  return duration(std::strtoll(second, nullptr, 10));
}

cpu_timer::cpu_timer(int thread, int signal) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event._sigev_un._tid = thread;
  if (::timer_create(cpu_clock_of(thread), &event, &timer_) != 0) {
    throw std::system_error(last_os_error(), "cannot create a timer (see ulimit -i)");
  }
}

void cpu_timer::start(duration period) noexcept {
  const itimerspec setting{.it_interval = to_timespec(period),
                           .it_value = to_timespec(duration(1))};
  ::timer_settime(timer_, 0, &setting, nullptr);
}

}  // namespace weft::detail
