#include <weft/reactor/survey.hpp>

#include "reactor/src/io/uring/ring_setup.hpp"
#include "reactor/src/runtime/cgroup.hpp"
#include "reactor/src/runtime/cpus.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <algorithm>
#include <future>
#include <memory>

namespace weft {
namespace {

struct named_bit {
  unsigned bit;
  const char* name;
};

std::vector<std::string> names_of(unsigned bits, std::initializer_list<named_bit> known) {
  std::vector<std::string> names;
  for (const auto& [bit, name] : known) {
    if ((bits & bit) != 0) names.emplace_back(name);
  }
  return names;
}

class trial_ring {
 public:
  explicit trial_ring(const config& settings) { detail::set_up_ring(ring, settings); }
  trial_ring(const trial_ring&) = delete;
  trial_ring& operator=(const trial_ring&) = delete;
  ~trial_ring() { io_uring_queue_exit(&ring); }

  io_uring ring{};
};

ring_survey survey_rings(const config& settings) {
  std::vector<std::unique_ptr<trial_ring>> all(settings.cores);
  ring_survey found;
  found.entries = ~0U;
  for (auto& each : all) {
    each = std::make_unique<trial_ring>(settings);
    found.entries = std::min(found.entries, each->ring.sq.ring_entries);
  }
  const io_uring& ring = all.front()->ring;
  found.rung = detail::rung_of(ring);
  found.flags = names_of(ring.flags, {{IORING_SETUP_DEFER_TASKRUN, "DEFER_TASKRUN"},
                                      {IORING_SETUP_SINGLE_ISSUER, "SINGLE_ISSUER"},
                                      {IORING_SETUP_COOP_TASKRUN, "COOP_TASKRUN"},
                                      {IORING_SETUP_TASKRUN_FLAG, "TASKRUN_FLAG"},
                                      {IORING_SETUP_SUBMIT_ALL, "SUBMIT_ALL"}});
  found.features = names_of(ring.features, {{IORING_FEAT_NODROP, "NODROP"},
                                            {IORING_FEAT_FAST_POLL, "FAST_POLL"},
                                            {IORING_FEAT_EXT_ARG, "EXT_ARG"},
                                            {IORING_FEAT_NATIVE_WORKERS, "NATIVE_WORKERS"},
                                            {detail::feature_no_iowait, "NO_IOWAIT"}});
  return found;
}

/// Tries MADV_GUARD_INSTALL on a real page, since the kernel refuses it in a process that locks its
/// memory. It also checks that invalid advice fails, since qemu-user accepts any advice and does
/// nothing.
bool can_install_guard() noexcept {
  constexpr int guard_install = 102;
  const auto size = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  void* const page = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const bool installed =
      ::madvise(page, size, guard_install) == 0 && ::madvise(page, size, -1) != 0;
  ::munmap(page, size);
  return installed;
}

}  // namespace

host_survey survey_host(config settings) {
  if (settings.cores == 0) settings.cores = available_cores();
  host_survey found;
  try {
    // The survey gets its own thread, since a ring's limits on kernel workers stay with its thread.
    found.rings = std::async(std::launch::async, survey_rings, settings).get();
  } catch (const detail::ring_refused& cause) {
    found.ring_error = std::error_code(cause.error, std::system_category());
    found.why_no_rings = cause.what();
  }
  found.light_guards = can_install_guard();
  found.cpus = detail::process_cpus();
  found.cpu_quota = detail::cpu_quota();
  return found;
}

std::optional<std::uint64_t> memory_quota() {
  return detail::memory_quota();
}

}  // namespace weft
