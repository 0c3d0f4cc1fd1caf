#include <weft/reactor/detail/cpus.hpp>
#include <weft/reactor/runtime.hpp>
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft::test {
namespace {

/// As a container's seccomp profile does.
void deny_io_uring(unsigned error) {
  std::array<sock_filter, 4> rules{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{rules.size(), rules.data()};
  EXPECT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  EXPECT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

/// Serves one request, and returns the settings that were used.
config start_and_serve(config settings) {
  settings.steal = steal_modes().back();
  return runtime(settings).run([] {
    const test_server server({}, [](net::connection& client) { client.write("served"); });
    EXPECT_EQ(exchange(server.connect(), ""), "served");
    return current_config();
  });
}

ending check_succeeds(detail::function_ref<void()> body) {
  ending end = process(body).wait();
  INFO(end.err);
  CHECK(end.status == 0);
  return end;
}

TEST_CASE("confined process: without io_uring it serves on epoll, and one line says why",
          "[reactor]") {
  for (const int error : {EPERM, ENOSYS}) {
    const ending end = check_succeeds([&] {
      deny_io_uring(static_cast<unsigned>(error));
      EXPECT(start_and_serve({.cores = 4}).backend == backend::epoll);
      EXPECT_THROWS(std::runtime_error, runtime({.backend = backend::uring}).start());
    });
    CHECK(end.says("using epoll, because io_uring is not available"));
    CHECK(end.says(error == EPERM ? "kernel.io_uring_disabled" : "the kernel lacks it"));
    CHECK(end.says("seccomp"));
    CHECK(std::ranges::count(end.err, '\n') == 1);
  }
}

TEST_CASE("confined process: it serves with little or no locked memory, not as root", "[reactor]") {
  for (const rlim_t bytes : {rlim_t{0}, rlim_t{64} << 10}) {
    check_succeeds([&] {
      const rlimit limit{bytes, bytes};
      EXPECT_EQ(::setrlimit(RLIMIT_MEMLOCK, &limit), 0);
      constexpr uid_t nobody = 65534;
      if (::geteuid() == 0) EXPECT_EQ(::setuid(nobody), 0);
      start_and_serve({.cores = 4, .ring_entries = 4096});
    });
  }
}

TEST_CASE("confined process: it keeps to a CPU set that does not start at 0", "[reactor]") {
  check_succeeds([] {
    const std::vector<unsigned> last{detail::allowed_cpus().back()};
    EXPECT(detail::bind_thread_to(last));
    EXPECT_EQ(start_and_serve({}).cores, 1);
    EXPECT(runtime({.cores = 2}).run([] {
      return spawn(on_core(1), detail::allowed_cpus).join();
    }) == last);
  });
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

}  // namespace
}  // namespace weft::test
