#include "checks.hpp"

#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/survey.hpp>

#include <fmt/format.h>
#include <boost/algorithm/string/join.hpp>

#include <sys/resource.h>
#include <algorithm>
#include <fstream>
#include <optional>
#include <thread>

namespace weft::doctor {
namespace {

std::optional<long> kernel_setting(const std::string& name) {
  long value = 0;
  return std::ifstream("/proc/sys/" + name) >> value ? std::optional(value) : std::nullopt;
}

/// What follows `name` on its line of /proc/self/status.
std::string process_status(std::string_view name) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name)) return line.substr(name.size());
  }
  return {};
}

rlimit limit_on(int resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return limit;
}

constexpr const char* raise_memlock =
    "raise it: ulimit -l, LimitMEMLOCK= in a systemd unit, or docker run --ulimit memlock=-1";

bool memlock_refuses_rings(const host_survey& host) {
  return host.ring_error == std::errc::not_enough_memory;
}

std::string remedy_for_no_rings(const host_survey& host) {
  if (memlock_refuses_rings(host)) return "see the limit on locked memory, below";
  if (host.ring_error == std::errc::too_many_files_open)
    return "see the limit on descriptors, below";
  if (host.ring_error == std::errc::operation_not_supported) return "use a newer kernel";
  if (const long disabled = kernel_setting("kernel/io_uring_disabled").value_or(0); disabled != 0) {
    return fmt::format("kernel.io_uring_disabled is {}: set it to 0{}", disabled,
                       disabled == 1 ? ", or run in the group kernel.io_uring_group" : "");
  }
  if (process_status("Seccomp:").ends_with('2')) {
    return "a seccomp filter is in force: allow io_uring_setup, io_uring_enter and "
           "io_uring_register in its profile (docker run --security-opt seccomp=FILE)";
  }
  return "use Linux 5.11 or later, built with CONFIG_IO_URING, and let any security module allow "
         "it";
}

finding check_io_uring(const config& settings, const host_survey& host) {
  if (host.rings) {
    return {verdict::fine, "io_uring",
            "usable, with the features " + boost::join(host.rings->features, " ")};
  }
  if (settings.backend == backend::epoll) {
    return {verdict::fine, "io_uring", host.why_no_rings + ", but epoll was asked for"};
  }
  if (settings.backend == backend::uring) {
    return {verdict::fatal, "io_uring", host.why_no_rings,
            remedy_for_no_rings(host) + "; or use --backend auto"};
  }
  return {verdict::warning, "io_uring", host.why_no_rings + ", so weft will use epoll",
          remedy_for_no_rings(host)};
}

finding check_ring_flags(const ring_survey& rings) {
  const std::string flags = boost::join(rings.flags, " ");
  const std::string observation = fmt::format(
      "rung {} of {}: {}", rings.rung, ring_survey::last_rung, flags.empty() ? "no flags" : flags);
  if (rings.rung == 1) return {verdict::fine, "ring flags", observation};
  return {verdict::warning, "ring flags", observation,
          "use Linux 6.1 or later, whose rings take less CPU time for each request"};
}

finding check_iowait(const ring_survey& rings) {
  if (std::ranges::count(rings.features, "NO_IOWAIT") > 0) {
    return {verdict::fine, "iowait", "an idle core counts as idle"};
  }
  return {verdict::warning, "iowait", "top and vmstat may show an idle core as waiting for I/O",
          "read iowait as idle time, or use Linux 6.15 or later"};
}

finding check_locked_memory(const config& settings, const host_survey& host) {
  const rlim_t limit = limit_on(RLIMIT_MEMLOCK).rlim_cur;
  const std::string amount =
      limit == RLIM_INFINITY ? "no limit" : fmt::format("{} KiB", limit >> 10);
  if (memlock_refuses_rings(host)) {
    return {verdict::warning, "locked memory", amount + ", too little for a ring on each core",
            raise_memlock};
  }
  if (!host.rings) return {verdict::fine, "locked memory", amount + ", and epoll needs none"};
  if (host.rings->entries < settings.ring_entries) {
    return {verdict::warning, "locked memory",
            fmt::format("{}, so a ring shrinks from {} entries to {}", amount,
                        settings.ring_entries, host.rings->entries),
            raise_memlock};
  }
  return {verdict::fine, "locked memory",
          fmt::format("{}, and each core gets a ring of {} entries", amount, host.rings->entries)};
}

finding check_descriptors() {
  constexpr rlim_t roomy = 16'384;
  const rlimit limit = limit_on(RLIMIT_NOFILE);
  const std::string observation =
      limit.rlim_cur == limit.rlim_max
          ? fmt::format("at most {}", limit.rlim_max)
          : fmt::format("at most {}, to which weft::run raises the soft limit of {}",
                        limit.rlim_max, limit.rlim_cur);
  if (limit.rlim_max >= roomy) return {verdict::fine, "descriptors", observation};
  return {verdict::warning, "descriptors", observation + ", and each connection takes one",
          "raise it: ulimit -Hn as root, LimitNOFILE= in a systemd unit, or docker run --ulimit "
          "nofile=N"};
}

finding check_mappings(const host_survey& host) {
  constexpr long usual_limit = 65'530;
  constexpr long many_fibers = 500'000;
  const long limit = kernel_setting("vm/max_map_count").value_or(usual_limit);
  if (host.light_guards) {
    return {verdict::fine, "mappings",
            fmt::format("at most {}, and stack guards take none (MADV_GUARD_INSTALL)", limit)};
  }
  const std::string observation = fmt::format(
      "at most {}, and each stack takes two, which allows about {} fibers", limit, limit / 2);
  if (limit / 2 >= many_fibers) return {verdict::fine, "mappings", observation};
  return {verdict::warning, "mappings", observation,
          "sysctl vm.max_map_count=2100000 for a million, or use Linux 6.13 or later"};
}

finding check_cpu_set(const config& settings, const host_survey& host) {
  const std::string observation = fmt::format("{} CPU(s), {}, for {} core(s)", host.cpus.size(),
                                              cpu_list_text(host.cpus), settings.cores);
  if (settings.cores <= host.cpus.size()) return {verdict::fine, "CPU set", observation};
  return {verdict::warning, "CPU set", observation + ", which will have to share",
          fmt::format("use --cores {}, or widen the set (taskset, docker run --cpuset-cpus)",
                      host.cpus.size())};
}

finding check_cpu_quota(const config& settings, const host_survey& host) {
  if (!host.cpu_quota) return {verdict::fine, "CPU quota", "none"};
  const std::string observation =
      fmt::format("{:g} CPU(s), for {} core(s)", *host.cpu_quota, settings.cores);
  if (settings.cores <= *host.cpu_quota) return {verdict::fine, "CPU quota", observation};
  return {verdict::warning, "CPU quota",
          observation + ": once it is spent, all of them freeze until the next period",
          fmt::format("raise it to {} (docker run --cpus, CPUQuota= in a systemd unit){}",
                      settings.cores, settings.cores > 1 ? ", or use fewer --cores" : "")};
}

finding check_shadow_stack() {
  if (process_status("x86_Thread_features:").find("shstk") == std::string::npos) {
    return {verdict::fine, "shadow stack", "off"};
  }
  return {verdict::fatal, "shadow stack", "on, and fibers cannot run with one",
          "start the program with GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK"};
}

/// Raises the limit on open descriptors as far as it goes, as `weft::run` does.
void allow_every_descriptor() {
  rlimit limit = limit_on(RLIMIT_NOFILE);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// Checks that weft really runs: starts a runtime, and has each core run a fiber that sleeps.
finding check_by_trial(const config& settings) {
  try {
    const config used = runtime(settings).run([] {
      for (unsigned core = 0; core < core_count(); ++core) {
        spawn(on_core(core), [] { sleep_for(std::chrono::microseconds(100)).value(); }).join();
      }
      return current_config();
    });
    return {verdict::fine, "trial run",
            fmt::format("{} core(s) ran on {}, with stealing {}", used.cores,
                        to_string(used.backend), to_string(used.steal))};
  } catch (const std::exception& failure) {
    return {verdict::fatal, "trial run", failure.what(),
            "mend what is found above; each core also needs a thread (ulimit -u, pids.max) and "
            "three descriptors, so try fewer --cores"};
  }
}

}  // namespace

std::vector<finding> examine(config settings) {
  if (settings.cores == 0) settings.cores = available_cores();
  const finding descriptors = check_descriptors();
  allow_every_descriptor();
  const host_survey host = survey_host(settings);
  // The kernel gives back a ring's locked memory only some time after the ring is closed.
  if (host.rings) std::this_thread::sleep_for(std::chrono::milliseconds(200));

  std::vector<finding> findings{check_io_uring(settings, host)};
  if (host.rings) {
    findings.insert(findings.end(), {check_ring_flags(*host.rings), check_iowait(*host.rings)});
  }
  findings.insert(findings.end(),
                  {check_locked_memory(settings, host), descriptors, check_mappings(host),
                   check_cpu_set(settings, host), check_cpu_quota(settings, host),
                   check_shadow_stack(), check_by_trial(settings)});
  return findings;
}

}  // namespace weft::doctor
