#include "cpu_time.hpp"

#include <fmt/format.h>

#include <unistd.h>
#include <cerrno>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>
#include <vector>

namespace weft::tools {
namespace {

struct process_entry {
  pid_t id = 0;
  pid_t parent = 0;
  duration of_reaped_children{};
};

std::vector<process_entry> all_processes() {
  const duration tick = duration(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK);
  std::vector<process_entry> all;
  for (const auto& folder : std::filesystem::directory_iterator("/proc")) {
    process_entry entry;
    std::string line;
    if (!(std::istringstream(folder.path().filename().string()) >> entry.id) ||
        !std::getline(std::ifstream(folder.path() / "stat"), line, '\0')) {
      continue;
    }
    // Field 2 is a name in brackets, which may hold any character. Field 4 is ppid, and fields 16
    // and 17 are cutime and cstime.
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    std::string skipped;
    fields >> skipped >> entry.parent;
    for (int field = 5; field < 16; ++field) fields >> skipped;
    long user = 0;
    long system = 0;
    fields >> user >> system;
    entry.of_reaped_children = (user + system) * tick;
    all.push_back(entry);
  }
  return all;
}

duration time_below(pid_t process, const std::vector<process_entry>& all) {
  duration total{};
  for (const process_entry& each : all) {
    if (each.id == process) total += each.of_reaped_children;
    if (each.parent != process) continue;
    try {
      total += cpu_time_of(each.id) + time_below(each.id, all);
    } catch (const std::system_error&) {
      // The process has ended since the list was made.
    }
  }
  return total;
}

void add_waits(pid_t process, const std::vector<process_entry>& all,
               std::optional<duration>& total) {
  std::error_code ended;  // The process or a thread may end at any time.
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", process), ended);
       !ended && thread != std::filesystem::directory_iterator(); thread.increment(ended)) {
    duration::rep running = 0;
    duration::rep waiting = 0;
    if (std::ifstream(thread->path() / "schedstat") >> running >> waiting) {
      total = total.value_or(duration()) + duration(waiting);
    }
  }
  for (const process_entry& each : all) {
    if (each.parent == process) add_waits(each.id, all, total);
  }
}

duration as_duration(const timespec& time) noexcept {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

duration cpu_time_of(pid_t process) {
  clockid_t clock{};
  timespec used{};
  int error = ::clock_getcpuclockid(process, &clock);
  if (error == 0 && ::clock_gettime(clock, &used) != 0) error = errno;
  if (error != 0) {
    throw std::system_error(error, std::system_category(),
                            fmt::format("cannot read the CPU time of process {}", process));
  }
  return as_duration(used);
}

duration cpu_time_with_descendants(pid_t process) {
  const duration below = time_below(process, all_processes());
  return cpu_time_of(process) + below;
}

std::optional<duration> run_queue_wait_with_descendants(pid_t process) {
  std::optional<duration> total;
  add_waits(process, all_processes(), total);
  return total;
}

duration cpu_time_of_this_thread() noexcept {
  timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return as_duration(used);
}

}  // namespace weft::tools
