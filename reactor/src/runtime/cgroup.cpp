#include "reactor/src/runtime/cgroup.hpp"

#include <fstream>

namespace weft::detail {
namespace {

std::optional<double> cpu_quota_in(const std::string& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

std::optional<std::uint64_t> memory_quota_in(const std::string& folder) {
  // To say "no limit", cgroup v2 writes "max", and v1 writes a number that is larger than this.
  constexpr std::uint64_t unlimited = std::uint64_t{1} << 62;
  std::uint64_t quota = 0;
  for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
    if (std::ifstream(folder + name) >> quota && quota < unlimited) return quota;
  }
  return std::nullopt;
}

/// The least that `quota_in` finds in the folders of that controller's cgroups.
template <class T>
std::optional<T> tightest_quota(const std::string& root, const std::string& controller,
                                std::optional<T> (*quota_in)(const std::string&)) {
  const std::string mounts = root + "/sys/fs/cgroup/";
  const std::string as_listed = "," + controller + ",";
  std::optional<T> tightest;
  std::ifstream memberships(root + "/proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, hierarchy, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    // Version 2 lists no controllers. A host that mixes the versions has a line for each.
    if (!controllers.empty() && ("," + controllers + ",").find(as_listed) == std::string::npos) {
      continue;
    }
    const std::string mount = controllers.empty() ? mounts : mounts + controller;
    // In a container the mount may begin part of the way down, so some folders do not exist.
    for (std::size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      const auto quota = quota_in(mount + path);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
    }
  }
  return tightest;
}

}  // namespace

std::optional<double> cpu_quota(const std::string& root) {
  return tightest_quota(root, "cpu", cpu_quota_in);
}

std::optional<std::uint64_t> memory_quota(const std::string& root) {
  return tightest_quota(root, "memory", memory_quota_in);
}

}  // namespace weft::detail
