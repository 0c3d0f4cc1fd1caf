#include "kv/memory/process_memory.hpp"

#include <weft/reactor/survey.hpp>

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <fstream>

namespace weft::kv {
namespace {

/// In bytes.
struct memory_in_use {
  memory_in_use() {
    std::int64_t other = 0;
    std::ifstream("/proc/self/statm") >> address_space >> resident >> other >> other >> other >>
        data;
    for (std::int64_t* pages : {&address_space, &resident, &data})
      *pages *= ::sysconf(_SC_PAGESIZE);
  }

  std::int64_t address_space = 0;
  std::int64_t resident = 0;
  std::int64_t data = 0;
};

std::optional<std::uint64_t> limit_on(decltype(RLIMIT_AS) resource) noexcept {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

using room = std::optional<std::int64_t>;

room left_of(std::optional<std::uint64_t> limit, std::int64_t taken) noexcept {
  if (!limit) return std::nullopt;
  const auto most = static_cast<std::int64_t>(std::min(*limit, std::uint64_t{1} << 62));
  return std::max<std::int64_t>(most - taken, 0);
}

room least_of(room one, room other) noexcept {
  return one && other ? std::min(one, other) : one ? one : other;
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe)
void configure_allocator() noexcept {
  // Left alone, glibc raises both of these as it goes, and then each thread keeps up to 64 MiB that
  // malloc_trim cannot reach.
  ::mallopt(M_MMAP_THRESHOLD, 4 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 1 << 20);
  // Each thread's own arena would take 64 MiB of address space, used or not.
  if (limit_on(RLIMIT_AS)) ::mallopt(M_ARENA_MAX, 1);
}
// NOLINTEND(concurrency-mt-unsafe)

std::optional<std::int64_t> available_address_space() {
  const memory_in_use used;
  return least_of(left_of(limit_on(RLIMIT_AS), used.address_space),
                  left_of(limit_on(RLIMIT_DATA), used.data));
}

std::optional<std::int64_t> available_memory() {
  return least_of(available_address_space(), left_of(memory_quota(), resident_memory()));
}

std::int64_t resident_memory() {
  return memory_in_use().resident;
}

}  // namespace weft::kv
