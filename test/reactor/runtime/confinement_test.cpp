#include <weft/reactor/runtime.hpp>
#include "reactor/src/runtime/cgroup.hpp"
#include "reactor/src/runtime/cpus.hpp"
#include "support/confine.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <fmt/format.h>

#include <sys/syscall.h>
#include <algorithm>

namespace weft::test {
namespace {

/// Serves one request in each steal mode, and returns the settings that were used last.
config start_and_serve(config settings, const std::vector<steal_mode>& modes = steal_modes()) {
  config used;
  for (const steal_mode mode : modes) {
    settings.steal = mode;
    settings.stall_after = {};  // callers count the lines on standard error
    used = runtime(settings).run([] {
      const test_server server({}, [](net::connection& client) { client.write("served"); });
      EXPECT_EQ(exchange(server.connect(), ""), "served");
      return current_config();
    });
  }
  return used;
}

TEST_CASE("confined process: without io_uring it serves on epoll, and one line says why",
          "[reactor]") {
  for (const steal_mode mode : steal_modes()) {
    for (const int error : {EPERM, ENOSYS}) {
      const ending end = check_succeeds([&] {
        deny_system_call(SYS_io_uring_setup, error);
        EXPECT(start_and_serve({.cores = 4}, {mode}).backend == backend::epoll);
        EXPECT_THROWS(std::runtime_error, runtime({.backend = backend::uring}).start());
      });
      CHECK(end.says("using epoll, because io_uring is not available"));
      CHECK(end.says(error == EPERM ? "kernel.io_uring_disabled" : "the kernel lacks it"));
      CHECK(end.says("seccomp"));
      CHECK(std::ranges::count(end.err, '\n') == 1);
    }
  }
}

TEST_CASE("confined process: it serves on epoll if a ring can be made but not entered",
          "[reactor]") {
  check_succeeds([] {
    deny_system_call(SYS_io_uring_enter, EPERM);
    EXPECT(start_and_serve({.cores = 2}).backend == backend::epoll);
  });
}

TEST_CASE("confined process: it serves with little or no locked memory, not as root", "[reactor]") {
  for (const rlim_t bytes : {rlim_t{0}, rlim_t{64} << 10}) {
    check_succeeds([&] {
      lower_limit(RLIMIT_MEMLOCK, bytes);
      drop_root();
      start_and_serve({.cores = 4, .ring_entries = 4096});
    });
  }
}

TEST_CASE("confined process: it serves where it may have no timers", "[reactor]") {
  check_succeeds([] {
    deny_system_call(SYS_timer_create, EAGAIN);
    start_and_serve({.cores = 2, .chaos = true});
  });
}

TEST_CASE("confined process: it keeps to a CPU set that does not start at 0", "[reactor]") {
  const std::vector<backend> drivers = backends();
  check_succeeds([&] {
    const std::vector<unsigned> last{detail::allowed_cpus().back()};
    EXPECT(detail::bind_thread_to(last));
    for (const backend driver : drivers) EXPECT_EQ(start_and_serve({.backend = driver}).cores, 1);
    EXPECT(runtime({.cores = 2}).run([] {
      return spawn(on_core(1), detail::allowed_cpus).join();
    }) == last);
  });
}

TEST_CASE("confined process: under a CPU quota it serves on fewer cores, unbound", "[reactor]") {
  const scratch_folder cgroup;
  const std::vector<backend> drivers = backends();
  const ending end = check_succeeds([&] {
    if (!pretend_cpu_quota(cgroup, 1.5)) return fmt::print("a user namespace");
    for (const backend driver : drivers) EXPECT_EQ(start_and_serve({.backend = driver}).cores, 1);
    EXPECT(runtime(config{}).run(detail::allowed_cpus) == detail::allowed_cpus());
  });
  if (!end.out.empty()) skip(end.out);
}

TEST_CASE("confined process: the tightest CPU quota is found", "[reactor]") {
  const scratch_folder root;
  const auto quota = [&] { return detail::cpu_quota(root.path()).value_or(-1); };
  CHECK(quota() == -1);

  SECTION("version 2, with ancestors") {
    root.write("proc/self/cgroup", "0::/outer/inner\n");
    root.write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
    CHECK(quota() == -1);
    root.write("sys/fs/cgroup/outer/cpu.max", "250000 100000\n");
    CHECK(quota() == 2.5);
    root.write("sys/fs/cgroup/outer/inner/cpu.max", "25000 50000\n");
    CHECK(quota() == 0.5);
  }
  SECTION("version 2, at the root of a container's namespace") {
    root.write("proc/self/cgroup", "0::/\n");
    root.write("sys/fs/cgroup/cpu.max", "300000 100000\n");
    CHECK(quota() == 3);
  }
  SECTION("version 1 beside version 2, mounted part of the way down") {
    root.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/docker/abc\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    CHECK(quota() == -1);
    root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n");
    CHECK(quota() == 1.5);
  }
}

TEST_CASE("confined process: the tightest memory limit is found", "[reactor]") {
  const scratch_folder root;
  const auto quota = [&] { return detail::memory_quota(root.path()).value_or(0); };
  root.write("proc/self/cgroup", "4:memory:/docker/abc\n0::/outer/inner\n");
  root.write("sys/fs/cgroup/outer/inner/memory.max", "max\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  CHECK(quota() == 0);
  root.write("sys/fs/cgroup/outer/memory.max", "5000000000\n");
  CHECK(quota() == 5'000'000'000);
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
  CHECK(quota() == 4096);
}

}  // namespace
}  // namespace weft::test
