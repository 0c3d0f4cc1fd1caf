#include "reactor/src/runtime/cpus.hpp"

#include <weft/core/result.hpp>
#include "reactor/src/runtime/cpu_mask.hpp"

#include <sched.h>
#include <system_error>

namespace weft::detail {
namespace {

thread_local std::vector<unsigned> allowed_before_binding;

}  // namespace

std::vector<unsigned> allowed_cpus() {
  cpu_mask mask;
  if (::sched_getaffinity(0, sizeof mask.sets, mask.sets.data()) != 0) {
    throw std::system_error(last_os_error(), "cannot read the CPU affinity");
  }
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < sizeof mask.sets * 8; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask.sets, mask.sets.data())) cpus.push_back(cpu);
  }
  return cpus;
}

bool bind_thread_to(std::span<const unsigned> cpus) {
  const cpu_mask mask(cpus);
  return ::sched_setaffinity(0, sizeof mask.sets, mask.sets.data()) == 0;
}

bool bind_core_to(unsigned cpu) {
  allowed_before_binding = allowed_cpus();
  return bind_thread_to({&cpu, 1});
}

// Not inlined, so that a fiber that has moved does not get the variable of the thread that it left.
[[gnu::noinline]] std::span<const unsigned> cpus_before_binding() noexcept {
  return allowed_before_binding;
}

std::vector<unsigned> process_cpus() {
  const auto before = cpus_before_binding();
  return before.empty() ? allowed_cpus() : std::vector(before.begin(), before.end());
}

}  // namespace weft::detail
