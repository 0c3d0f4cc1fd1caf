#include "reactor/src/runtime/stack_size.hpp"

#include "core/src/memory/stack_pool.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <string>

namespace weft::detail {
namespace {

constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

/// A figure in bytes from a file with lines such as "VmSize: 100 kB".
std::size_t figure_in(const char* path, std::string_view name) {
  std::ifstream file(path);
  std::string word;
  while (file >> word && word != name) {
  }
  std::size_t kib = 0;
  file >> kib;
  return kib << 10;
}

std::size_t left_of(std::size_t limit, std::size_t used) noexcept {
  return limit - std::min(limit, used);
}

std::size_t room_under(decltype(RLIMIT_AS) resource, std::string_view use) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return no_limit;
  return left_of(limit.rlim_cur, figure_in("/proc/self/status", use));
}

std::size_t room_to_commit() {
  constexpr int strict = 2;
  int policy = 0;
  std::ifstream("/proc/sys/vm/overcommit_memory") >> policy;
  if (policy != strict) return no_limit;
  return left_of(figure_in("/proc/meminfo", "CommitLimit:"),
                 figure_in("/proc/meminfo", "Committed_AS:"));
}

/// After `mlockall(MCL_FUTURE)`, every page of a stack takes memory whether it is used or not.
bool new_memory_is_locked() noexcept {
  void* const page = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  unsigned char resident = 0;
  ::mincore(page, 1, &resident);
  ::munmap(page, 1);
  return (resident & 1) != 0;
}

}  // namespace

stack_size_choice choose_stack_size() {
  constexpr std::size_t usual = std::size_t{8} << 20;
  constexpr std::size_t least = std::size_t{256} << 10;
  constexpr std::size_t fibers_to_fit = 10'000;
  const auto [room, cause] = std::ranges::min(
      std::to_array<std::pair<std::size_t, const char*>>({
          {room_under(RLIMIT_AS, "VmSize:"), "the limit on address space (ulimit -v)"},
          {room_under(RLIMIT_DATA, "VmData:"), "the limit on data (ulimit -d)"},
          {room_to_commit(), "strict overcommit (vm.overcommit_memory=2)"},
          {new_memory_is_locked() ? 0 : no_limit, "locked memory (mlockall)"},
      }),
      {}, &std::pair<std::size_t, const char*>::first);

  std::size_t size = usual;
  while (size > least && (size + stack_guard_size) * fibers_to_fit > room) size /= 2;
  return {size, size < usual ? cause : nullptr};
}

}  // namespace weft::detail
