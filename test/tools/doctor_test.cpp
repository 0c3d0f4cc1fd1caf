#include <weft/reactor/survey.hpp>
#include "reactor/src/runtime/cpus.hpp"
#include "support/confine.hpp"
#include "support/faulty_ring.hpp"
#include "support/variants.hpp"

#include <fmt/format.h>

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <sstream>

namespace weft::test {
namespace {

/// Runs weft-doctor in a child that `confine` has been applied to.
ending consult(std::vector<const char*> arguments, body_ref confine) {
  const std::string program = std::filesystem::path(WEFT_BUILD_DIR) / "weft-doctor";
  arguments.insert(arguments.begin(), program.c_str());
  arguments.push_back(nullptr);
  return process([&] {
           confine();
           ::execv(arguments[0], const_cast<char* const*>(arguments.data()));
           throw std::system_error(last_os_error(), program);
         })
      .wait();
}

/// The finding on `subject`, with its remedy.
std::string finding_on(const ending& end, std::string_view subject) {
  std::istringstream lines(end.out);
  std::string found;
  for (std::string line; std::getline(lines, line);) {
    if (!found.empty() && !line.starts_with(' ')) break;
    if (!found.empty() || line.substr(9).starts_with(subject)) found += line;
  }
  return found;
}

void check_finding(const ending& end, std::string_view subject, std::string_view verdict,
                   std::initializer_list<std::string_view> phrases) {
  INFO(end.out << end.err);
  const std::string found = finding_on(end, subject);
  CHECK(found.starts_with(verdict));
  CHECK((found.find("remedy: ") == std::string::npos) == (verdict == "ok"));
  for (const std::string_view phrase : phrases) {
    INFO(phrase);
    CHECK(found.find(phrase) != std::string::npos);
  }
}

TEST_CASE("weft-doctor agrees with the runtime about this machine", "[tools]") {
  const ending end = consult({"--cores=1"}, [] {});
  CHECK(end.status == 0);
  const backend driver = backends().front();
  check_finding(end, "io_uring", driver == backend::uring ? "ok" : "warning", {});
  check_finding(end, "trial run", "ok", {"1 core(s)", to_string(driver)});
  check_finding(end, "shadow stack", "ok", {});
}

TEST_CASE("weft-doctor fails without io_uring only if that was asked for", "[tools]") {
  const auto deny = [] { deny_system_call(SYS_io_uring_setup, EPERM); };
  const ending by_default = consult({}, deny);
  CHECK(by_default.status == 0);
  check_finding(by_default, "io_uring", "warning", {"denied", "will use epoll"});
  check_finding(by_default, "trial run", "ok", {"epoll"});

  const ending insisting = consult({"--backend=uring"}, deny);
  CHECK(insisting.status == 1);
  check_finding(insisting, "io_uring", "FATAL", {"--backend auto"});

  const ending content = consult({"--backend=epoll"}, deny);
  CHECK(content.status == 0);
  check_finding(content, "io_uring", "ok", {});
}

TEST_CASE("weft-doctor finds low limits", "[tools]") {
  const ending end = consult({"--cores=2"}, [] {
    deny_light_guards();
    lower_limit(RLIMIT_NOFILE, 100);
    lower_limit(RLIMIT_MEMLOCK, 0);
    // This capability would exempt root from the limit.
    ::prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK, 0, 0, 0);
  });
  CHECK(end.status == 0);
  check_finding(end, "descriptors", "warning", {"at most 100", "LimitNOFILE"});
  CHECK(finding_on(end, "mappings").find("each stack takes two") != std::string::npos);
  // Only some kernels count rings against the limit.
  const bool refused = finding_on(end, "io_uring").find("locked memory") != std::string::npos;
  check_finding(end, "locked memory", refused ? "warning" : "ok", {" 0 KiB"});
}

TEST_CASE("weft-doctor fails if the cores cannot have their descriptors", "[tools]") {
  const ending end = consult({"--cores=64"}, [] { lower_limit(RLIMIT_NOFILE, 50); });
  CHECK(end.status == 1);
  check_finding(end, "trial run", "FATAL", {"Too many open files"});
}

TEST_CASE("weft-doctor warns of more cores than the CPU set or the quota allows", "[tools]") {
  const unsigned last = detail::allowed_cpus().back();
  const ending narrow = consult({"--cores=2"}, [&] { detail::bind_thread_to({&last, 1}); });
  CHECK(narrow.status == 0);
  check_finding(narrow, "CPU set", "warning", {fmt::format("1 CPU(s), {},", last), "--cores 1"});

  const scratch_folder cgroup;
  constexpr int no_namespace = 77;
  const ending capped = consult({"--cores=2"}, [&] {
    if (!pretend_cpu_quota(cgroup, 1.5)) ::_exit(no_namespace);
  });
  NEEDS(capped.status != no_namespace, "a user namespace");
  CHECK(capped.status == 0);
  check_finding(capped, "CPU quota", "warning", {"1.5 CPU(s), for 2 core(s)"});
}

TEST_CASE("a survey names the rung that an older kernel leaves", "[tools]") {
  const host_survey native = survey_host({.cores = 1});
  CHECK(native.rings.has_value() == (backends().front() == backend::uring));
  if (!native.rings) return skip("io_uring");
  for (unsigned rung = native.rings->rung; rung <= ring_survey::last_rung; ++rung) {
    const old_kernel kernel(static_cast<linux_version>(rung - 1));
    const ring_survey found = survey_host({.cores = 2}).rings.value_or(ring_survey());
    CHECK(found.rung == rung);
    CHECK(found.flags.empty() == (rung == ring_survey::last_rung));
  }
  const old_kernel kernel(linux_version::v5_10);
  CHECK(survey_host({}).ring_error == std::errc::operation_not_supported);
}

}  // namespace
}  // namespace weft::test
