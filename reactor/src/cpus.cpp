#include <weft/reactor/detail/cpus.hpp>

#include <weft/core/result.hpp>
#include "cpu_mask.hpp"

#include <sched.h>
#include <fstream>
#include <system_error>

namespace weft::detail {
namespace {

thread_local std::vector<unsigned> allowed_before_binding;

/// The quota that one cgroup's own files set, in version 2 or 1.
std::optional<double> quota_in(const std::string& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

}  // namespace

std::vector<unsigned> allowed_cpus() {
  cpu_mask mask;
  if (::sched_getaffinity(0, sizeof mask.sets, mask.sets.data()) != 0) {
    throw std::system_error(last_os_error(), "cannot read the CPU affinity");
  }
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < sizeof mask.sets * 8; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask.sets, mask.sets.data())) cpus.push_back(cpu);
  }
  return cpus;
}

bool bind_thread_to(std::span<const unsigned> cpus) {
  const cpu_mask mask(cpus);
  return ::sched_setaffinity(0, sizeof mask.sets, mask.sets.data()) == 0;
}

bool bind_core_to(unsigned cpu) {
  allowed_before_binding = allowed_cpus();
  return bind_thread_to({&cpu, 1});
}

// Not inlined, so that a fiber that has moved does not get the variable of the thread that it left.
[[gnu::noinline]] std::span<const unsigned> cpus_before_binding() noexcept {
  return allowed_before_binding;
}

std::vector<unsigned> process_cpus() {
  const auto before = cpus_before_binding();
  return before.empty() ? allowed_cpus() : std::vector(before.begin(), before.end());
}

std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> tightest;
  std::ifstream memberships(root + "/proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, hierarchy, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    // Version 2 lists no controllers. A host that mixes the versions has a line for each.
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    const std::string mount =
        root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // In a container the mount may begin part of the way down, so some folders do not exist.
    for (std::size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      const auto quota = quota_in(mount + path);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
    }
  }
  return tightest;
}

}  // namespace weft::detail
