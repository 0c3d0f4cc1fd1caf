#include "confine.hpp"

#include "catch.hpp"
#include "expect.hpp"

#include <fmt/format.h>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <cstddef>
#include <fstream>

namespace weft::test {
namespace {

struct required_word {
  unsigned offset;  // in `seccomp_data`
  unsigned value;
};

void deny_when(std::initializer_list<required_word> words, int error) {
  std::vector<sock_filter> rules;
  for (const auto [offset, value] : words) {
    rules.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset));
    rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0));
    rules.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  }
  rules.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | static_cast<unsigned>(error)));
  const sock_fprog program{static_cast<unsigned short>(rules.size()), rules.data()};
  EXPECT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  EXPECT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

}  // namespace

void deny_system_call(unsigned number, int error) {
  deny_when({{offsetof(seccomp_data, nr), number}}, error);
}

void deny_light_guards() {
  constexpr unsigned guard_install = 102;
  deny_when({{offsetof(seccomp_data, nr), SYS_madvise},
             {offsetof(seccomp_data, args) + 2 * sizeof(std::uint64_t), guard_install}},
            EINVAL);
}

void lower_limit(int resource, rlim_t value) {
  const rlimit limit{value, value};
  EXPECT_EQ(::setrlimit(resource, &limit), 0);
}

void drop_root() {
  constexpr uid_t nobody = 65534;
  if (::geteuid() == 0) EXPECT_EQ(::setuid(nobody), 0);
}

bool pretend_files(std::initializer_list<std::pair<std::filesystem::path, const char*>> mounts) {
  // A mount in a new user namespace cannot spread to the host's.
  return ::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
         std::ranges::all_of(mounts, [](const auto& each) {
           return ::mount(each.first.c_str(), each.second, "none", MS_BIND, nullptr) == 0;
         });
}

bool pretend_cpu_quota(const scratch_folder& folder, double cpus) {
  const auto quota = static_cast<long>(cpus * 100'000);
  folder.write("cpu.max", fmt::format("{} 100000\n", quota));
  folder.write("cpu/cpu.cfs_quota_us", fmt::format("{}\n", quota));
  folder.write("cpu/cpu.cfs_period_us", "100000\n");
  return pretend_files({{folder.path(), "/sys/fs/cgroup"}});
}

bool mount_small_disk(const std::filesystem::path& folder, std::size_t bytes) {
  const std::string user = fmt::format("{0} {0} 1", ::geteuid());
  const std::string group = fmt::format("{0} {0} 1", ::getegid());
  if (!pretend_files({})) return false;
  // Only a user whom the namespace knows can make files there.
  std::ofstream("/proc/self/uid_map") << user;
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/gid_map") << group;
  return ::mount("tmpfs", folder.c_str(), "tmpfs", 0, fmt::format("size={}", bytes).c_str()) == 0;
}

ending check_succeeds(detail::function_ref<void()> body) {
  ending end = process(body).wait();
  INFO(end.err);
  CHECK(end.status == 0);
  return end;
}

}  // namespace weft::test
