#include <weft/reactor/runtime.hpp>
#include "support/confine.hpp"
#include "support/modes.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <algorithm>
#include <fstream>

namespace weft::test {
namespace {

constexpr std::size_t small_stack = std::size_t{64} << 10;

std::size_t number_in_file(const char* path, std::size_t otherwise) {
  std::size_t number = 0;
  return std::ifstream(path) >> number ? number : otherwise;
}

std::size_t mappings_in_use() {
  std::ifstream maps("/proc/self/maps");
  return static_cast<std::size_t>(std::count(std::istreambuf_iterator<char>(maps), {}, '\n'));
}

bool kernel_has_light_guards() {
  constexpr int guard_install = 102;
  return ::madvise(nullptr, 0, guard_install) == 0;
}

std::size_t memory_to_spare() {
  std::ifstream figures("/proc/meminfo");
  std::string word;
  while (figures >> word && word != "MemAvailable:") {
  }
  std::size_t kib = 0;
  figures >> kib;
  return std::min({kib << 10, number_in_file("/sys/fs/cgroup/memory.max", SIZE_MAX),
                   number_in_file("/sys/fs/cgroup/memory/memory.limit_in_bytes", SIZE_MAX)});
}

/// Returns how many mappings there were while they all slept.
std::size_t sleep_all_at_once(std::size_t count) {
  std::atomic<std::size_t> asleep{0};
  std::atomic<std::size_t> woken{0};
  std::vector<task<>> fibers(count);
  for (std::size_t index = 0; index < count; ++index) {
    spawn_options options = starting_on(static_cast<unsigned>(index));
    options.stack_size = small_stack;
    fibers[index] = spawn(options, [&] {
      ++asleep;
      if (sleep_for(1h).error() == std::errc::operation_canceled) ++woken;
    });
  }
  poll_until([&] { return asleep == count; });
  const std::size_t mappings = mappings_in_use();
  EXPECT_EQ(woken.load(), 0);
  for (task<>& each : fibers) each.cancel();
  for (task<>& each : fibers) each.join();
  EXPECT_EQ(woken.load(), count);
  return mappings;
}

TEST_CASE("many fibers: more sleep at once than guards with mappings would allow", "[core]") {
  const bool beyond_mappings = kernel_has_light_guards() && !sanitized();
  if (!beyond_mappings) skip("Linux 6.13 and no sanitizer for more than 500 fibers");
  for (const variant& each : each_mode()) {
    run(each, [&] { sleep_all_at_once(beyond_mappings ? 35'000 : 500); });
  }
}

TEST_CASE("many fibers: a million sleep at once, within the default limit on mappings", "[core]") {
  constexpr std::size_t count = 1'000'000;
  const auto needed = 3 * count * static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  NEEDS_NO_SANITIZER();
  NEEDS(kernel_has_light_guards(), "Linux 6.13");
  NEEDS(memory_to_spare() >= needed, "three million pages of free memory");
  // In a child, so that later tests do not have to fork what this leaves on the heap.
  check_succeeds([] {
    ::alarm(600);  // on a busy machine, the usual two minutes could pass without a hang
    runtime({.cores = 2, .steal = steal_modes().back()}).run([] {
      EXPECT(spawn(mobile, [] { return sleep_all_at_once(count); }).join() < 65'530);
    });
  });
}

TEST_CASE("many fibers: without light guards, mprotect guards each stack", "[core]") {
  const ending end = process([] {
                       deny_light_guards();
                       runtime({.cores = 1}).run([] {
                         // More than earlier tests can have left in the pool with their guards.
                         const std::size_t before = mappings_in_use();
                         std::vector<task<>> fibers(600);
                         for (task<>& each : fibers) {
                           each = spawn([] { static_cast<void>(sleep_until(never)); });
                         }
                         yield();
                         if (!EXPECT(mappings_in_use() > before + fibers.size())) return;
                         spawn([] {
                           auto* byte = static_cast<volatile char*>(__builtin_frame_address(0));
                           static_cast<void>(std::fputs("reading below the stack\n", stderr));
                           // Without a guard there, this is the same slab, and can be read.
                           [[maybe_unused]] const char below =
                               *(byte - current_config().stack_size - 8192);
                         }).join();
                       });
                     }).wait();
  INFO(end.err);
  CHECK(end.says("reading below the stack"));
  CHECK((end.status > 128 || (sanitized() && end.status != 0)));
}

TEST_CASE("many fibers: without light guards, the limit on mappings gives a clear error",
          "[core]") {
  // A sanitizer ends the process when it cannot map, and some hosts have all but no limit.
  const std::size_t limit = number_in_file("/proc/sys/vm/max_map_count", SIZE_MAX);
  NEEDS_NO_SANITIZER();
  NEEDS(limit <= 1U << 20, "a vm.max_map_count of at most 1,048,576");
  for (const variant& each : each_mode()) {
    check_succeeds([&] {
      deny_light_guards();
      runtime(each.settings).run([&] {
        std::vector<task<>> fibers(limit / 2 + 1000);
        std::size_t spawned = 0;
        try {
          for (; spawned < fibers.size(); ++spawned) fibers[spawned] = spawn([] {});
        } catch (const std::system_error& failure) {
          EXPECT(std::string_view(failure.what()).find("vm.max_map_count") != std::string::npos);
        }
        EXPECT(spawned > limit / 3 && spawned < fibers.size());
        fibers.clear();
        EXPECT_EQ(spawn([] { return 1; }).join(), 1);
      });
    });
  }
}

}  // namespace
}  // namespace weft::test
