// Where the kernel's defaults, or its less known behaviour, would let a driver down.
#include <weft/fs/file.hpp>
#include <weft/reactor/readiness.hpp>
#include <weft/reactor/runtime.hpp>
#include "reactor/src/runtime/cpus.hpp"
#include "support/confine.hpp"
#include "support/faulty_ring.hpp"
#include "support/modes.hpp"
#include "support/sockets.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>
#include <fstream>

namespace weft::test {
namespace {

/// How many CPUs each of this process's kernel workers may use.
std::vector<int> cpu_counts_of_ring_workers() {
  std::vector<int> counts;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(thread.path() / "comm") >> name;
    cpu_set_t cpus;
    if (name.starts_with("iou-wrk") &&
        ::sched_getaffinity(std::stoi(thread.path().filename()), sizeof cpus, &cpus) == 0) {
      counts.push_back(CPU_COUNT(&cpus));
    }
  }
  return counts;
}

TEST_CASE("a ring's workers are limited, and keep to the process's CPUs", "[reactor]") {
  NEEDS_IO_URING();
  const scratch_folder folder;
  const std::vector<unsigned> all = detail::allowed_cpus();
  NEEDS(runtime({.cores = 1}).run(most_ring_workers) > 0, "Linux 5.15");
  check_succeeds([&] {
    EXPECT(detail::bind_thread_to({&all.back(), 1}));
    runtime({.cores = 2, .blocking_threads = 10}).run([&] {
      EXPECT_EQ(most_ring_workers(), 5);
      // From Linux 6.2 a worker also keeps within its submitter's CPUs, which would hide the rest.
      EXPECT(detail::bind_thread_to(all));
      fs::file::open(folder.path() / "file", fs::mode::create).value().sync().value();
      const std::vector<int> counts = cpu_counts_of_ring_workers();
      EXPECT(!counts.empty());
      for (const int count : counts) EXPECT_EQ(count, 1);
    });
  });
}

TEST_CASE("a ring that cannot start a worker does not report a cancellation", "[reactor]") {
  NEEDS_IO_URING();
  const scratch_folder folder;
  check_succeeds([&] {
    runtime({.cores = 1}).run([&] {
      const auto data = fs::file::open(folder.path() / "file", fs::mode::create).value();
      drop_root();
      lower_limit(RLIMIT_NPROC, 0);
      // Kernels before 5.12 have their workers already.
      const auto synced = data.sync();
      EXPECT(synced || synced.error() == std::errc::resource_unavailable_try_again);
    });
  });
}

TEST_CASE("an idle core does not count as waiting for a disk", "[reactor]") {
  NEEDS_IO_URING();
  take_ring_sightings();
  on_plain_runtime([] {
    ring_sightings seen;
    poll_until([&] { return (seen = take_ring_sightings()).waits > 0; });
    EXPECT_EQ(seen.waits_counted_as_iowait, 0);
  });
}

TEST_CASE("an event for a closed descriptor does not reach its number's next owner", "[reactor]") {
  for (const variant& each : each_mode(2, pinned)) {
    run(each, [] {
      socket_pair old = connected_pair();
      socket_pair silent = connected_pair();
      const int number = old.far.native_handle();
      const auto wait_for = [&](duration length) {
        return with_timeout(length, [&] { return wait_readable(number).error(); });
      };
      EXPECT_EQ(wait_for(2ms), std::errc::timed_out);

      // As a child process's copy would, this keeps the old socket in epoll's set.
      const descriptor duplicate(::fcntl(number, F_DUPFD_CLOEXEC, 0));
      EXPECT_EQ(::dup3(silent.far.native_handle(), number, O_CLOEXEC), number);
      old.near.write_all("stale").value();
      EXPECT_EQ(wait_for(10ms), std::errc::timed_out);
    });
  }
}

}  // namespace
}  // namespace weft::test
