#include "machine.hpp"

#include <weft/core/result.hpp>

#include <fmt/format.h>

#include <sched.h>
#include <sys/utsname.h>
#include <fstream>

namespace weft::tools {
namespace {

bool set_policy(int policy, int priority) noexcept {
  const sched_param parameters{.sched_priority = priority};
  return ::sched_setscheduler(0, policy, &parameters) == 0;
}

}  // namespace

cpu_ticks cpu_ticks::read() {
  constexpr int columns_through_steal = 8;
  std::ifstream stat("/proc/stat");
  std::string label;
  stat >> label;
  cpu_ticks ticks;
  for (int column = 0; column < columns_through_steal && stat >> ticks.stolen; ++column) {
    ticks.total += ticks.stolen;
  }
  return ticks;
}

double cpu_ticks::stolen_share_since(const cpu_ticks& earlier) const noexcept {
  if (total <= earlier.total) return 0;
  return static_cast<double>(stolen - earlier.stolen) / static_cast<double>(total - earlier.total);
}

real_time_priority::real_time_priority() noexcept : granted_(set_policy(SCHED_FIFO, 1)) {}

real_time_priority::~real_time_priority() {
  if (granted_) set_policy(SCHED_OTHER, 0);
}

std::string describe_machine() {
  utsname system{};
  ::uname(&system);
  std::string processor = system.machine;
  std::ifstream cpus("/proc/cpuinfo");
  for (std::string line; std::getline(cpus, line);) {
    if (line.starts_with("model name")) processor = line.substr(line.find(':') + 2);
  }
  return fmt::format("{}, Linux {}", processor, system.release);
}

std::vector<unsigned> usable_cpus() {
  cpu_set_t allowed{};
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    throw std::system_error(last_os_error(), "cannot read the CPU affinity");
  }
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

void run_only_on(const std::vector<unsigned>& cpus) {
  cpu_set_t chosen{};
  for (const unsigned cpu : cpus) CPU_SET(cpu, &chosen);
  if (::sched_setaffinity(0, sizeof chosen, &chosen) != 0) {
    throw std::system_error(last_os_error(), "cannot set the CPU affinity");
  }
}

}  // namespace weft::tools
