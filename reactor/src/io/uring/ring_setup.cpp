#include "reactor/src/io/uring/ring_setup.hpp"

#include "reactor/src/runtime/cpu_mask.hpp"

#include <fmt/format.h>

#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <system_error>

namespace weft::detail {
namespace {

/// The sets of setup flags to try, best first. A kernel refuses flags that it does not know.
constexpr std::array<unsigned, 4> flag_ladder{
    IORING_SETUP_SUBMIT_ALL | IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SINGLE_ISSUER |
        IORING_SETUP_DEFER_TASKRUN,
    IORING_SETUP_SUBMIT_ALL | IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_COOP_TASKRUN,
    IORING_SETUP_SUBMIT_ALL,
    0,
};

constexpr unsigned required_features =
    IORING_FEAT_NODROP | IORING_FEAT_FAST_POLL | IORING_FEAT_EXT_ARG;

/// Many more requests are in flight than are submitted at once.
constexpr unsigned completions_per_entry = 8;

int try_ladder(io_uring& ring, unsigned entries) {
  int status = -EINVAL;
  for (const unsigned flags : flag_ladder) {
    io_uring_params parameters{};
    parameters.flags = flags | IORING_SETUP_CQSIZE | IORING_SETUP_CLAMP;
    parameters.cq_entries = entries * completions_per_entry;
    status = io_uring_queue_init_params(entries, &ring, &parameters);
    if (status != -EINVAL) break;
  }
  return status;
}

std::string explain(int error) {
  switch (error) {
    case EPERM:
    case EACCES:
      return "it is denied, by a seccomp profile (Docker's default is one) or by the sysctl "
             "kernel.io_uring_disabled";
    case ENOSYS:
      return "the kernel lacks it, or a seccomp profile (Podman's default is one) hides it";
    case EOPNOTSUPP:
      return "weft needs the io_uring of Linux 5.11 or later";
    case ENOMEM:
      return "the limit on locked memory (ulimit -l) leaves no room for a ring";
    default:
      return std::system_category().message(error);
  }
}

[[noreturn]] void refuse(int error) {
  throw ring_refused(error, fmt::format("io_uring is not available: {}", explain(error)));
}

/// The kernel runs blocking file work on threads of its own, in a pool for each core. Left alone,
/// each pool may grow to four threads for every CPU of the host, and before Linux 6.2 ignores the
/// process's affinity. Kernels before 5.15 refuse these calls, and keep those defaults.
void confine_workers(io_uring& ring, const config& settings) noexcept {
  constexpr unsigned fewest_workers = 4;  // so that one slow sync does not hold up a core's files
  const unsigned share = std::max(settings.blocking_threads / settings.cores, fewest_workers);
  std::array<unsigned, 2> for_files_and_others{share, share};
  io_uring_register_iowq_max_workers(&ring, for_files_and_others.data());

  // Use the main thread's affinity, since the caller may be bound to one CPU already.
  cpu_mask allowed;
  ::sched_getaffinity(::getpid(), sizeof allowed.sets, allowed.sets.data());
  io_uring_register_iowq_aff(&ring, sizeof allowed.sets, allowed.sets.data());
}

}  // namespace

void set_up_ring(io_uring& ring, const config& settings) {
  unsigned entries = settings.ring_entries;
  int status = try_ladder(ring, entries);
  // Rings count against RLIMIT_MEMLOCK. Below this size they take no fewer pages.
  constexpr unsigned smallest_worth_trying = 16;
  while (status == -ENOMEM && entries > smallest_worth_trying) {
    entries /= 2;
    status = try_ladder(ring, entries);
  }
  if (status < 0) refuse(-status);
  if ((ring.features & required_features) != required_features) {
    io_uring_queue_exit(&ring);
    refuse(EOPNOTSUPP);
  }
  // A seccomp profile can allow making a ring and deny entering it.
  if (status = io_uring_get_events(&ring); status < 0) {
    io_uring_queue_exit(&ring);
    refuse(-status);
  }
  confine_workers(ring, settings);
}

unsigned rung_of(const io_uring& ring) noexcept {
  unsigned rung = 1;
  while ((ring.flags & flag_ladder[rung - 1]) != flag_ladder[rung - 1]) ++rung;
  return rung;
}

}  // namespace weft::detail
