#include "ring_setup.hpp"

#include "drivers.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <string>
#include <system_error>

namespace weft::detail {
namespace {

/// Best first. A kernel refuses flags that it does not know.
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
    case ENOMEM:
      return "the limit on locked memory (ulimit -l) leaves no room for a ring";
    default:
      return std::system_category().message(error);
  }
}

[[noreturn]] void refuse(const std::string& cause) {
  throw uring_unavailable(fmt::format("io_uring is not available: {}", cause));
}

}  // namespace

void set_up_ring(io_uring& ring, unsigned entries) {
  int status = try_ladder(ring, entries);
  // Rings count against RLIMIT_MEMLOCK. Below this size they take no fewer pages.
  constexpr unsigned smallest_worth_trying = 16;
  while (status == -ENOMEM && entries > smallest_worth_trying) {
    entries /= 2;
    status = try_ladder(ring, entries);
  }
  if (status < 0) refuse(explain(-status));
  if ((ring.features & required_features) != required_features) {
    io_uring_queue_exit(&ring);
    refuse("weft needs the io_uring of Linux 5.11 or later");
  }
}

}  // namespace weft::detail
