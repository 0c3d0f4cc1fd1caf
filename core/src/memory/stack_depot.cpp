#include "core/src/memory/stack_depot.hpp"

#include <weft/core/detail/intrusive_list.hpp>
#include <weft/core/result.hpp>

#include <fmt/core.h>

#include <sys/mman.h>
#include <algorithm>
#include <fstream>
#include <memory>
#include <mutex>
#include <system_error>
#include <vector>

namespace weft::detail {
namespace {

/// A slab is at least this large. It grows with the stacks in use, up to `most_in_large_slab` of
/// them, since each slab may take one of the process's mappings.
constexpr std::size_t small_slab = std::size_t{16} << 20;
constexpr std::size_t most_in_large_slab = 256;

/// Linux 6.13: a guard that, unlike one made with mprotect, adds no mapping.
constexpr int madv_guard_install = 102;

[[noreturn]] void throw_out_of_mappings(std::error_code cause = last_os_error()) {
  throw std::system_error(cause,
                          "cannot reserve a fiber stack (before Linux 6.13 each takes two of "
                          "vm.max_map_count's mappings: raise it, or run fewer fibers)");
}

[[noreturn]] void throw_out_of_address_space(std::size_t stack_size) {
  throw std::system_error(
      make_error_code(std::errc::not_enough_memory),
      fmt::format(
          "cannot reserve a fiber stack of {} KiB (name a smaller stack_size, or raise ulimit -v, "
          "the overcommit limit or vm.max_map_count)",
          stack_size >> 10));
}

struct unmap {
  std::size_t length;
  void operator()(char* memory) const noexcept { ::munmap(memory, length); }
};

/// Null if the kernel refuses.
std::unique_ptr<char, unmap> map_lazily(std::size_t length) {
  void* memory = ::mmap(nullptr, length, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) return {nullptr, unmap{0}};
  ::madvise(memory, length, MADV_NOHUGEPAGE);
  return {static_cast<char*>(memory), unmap{length}};
}

/// False if the kernel has none.
bool install_light_guard(char* start) noexcept {
  // qemu-user says yes to any advice, even to nonsense, and does nothing.
  static const bool advice_is_heeded = ::madvise(start, stack_guard_size, -1) != 0;
  return advice_is_heeded && ::madvise(start, stack_guard_size, madv_guard_install) == 0;
}

/// Some mappings are left over, since at the very limit malloc fails too.
std::size_t most_mapped_guards() {
  std::size_t limit = 65'530;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  return (limit - limit / 16) / 2;
}

}  // namespace

struct stack_slab : list_link {
  stack_slab(std::size_t bytes_each, std::unique_ptr<char, unmap> mapped)
      : stride(bytes_each),
        stacks(mapped.get_deleter().length / stride),
        memory(std::move(mapped)) {}

  std::size_t stride;
  std::vector<stack> stacks;
  std::unique_ptr<char, unmap> memory;
  stack* returned = nullptr;
  std::size_t guarded = 0;        // stacks get their guard when they are first handed out
  std::size_t mapped_guards = 0;  // those made with mprotect
  std::size_t in_use = 0;
};

namespace {

struct depot {
  std::mutex mutex;
  std::array<intrusive_list<stack_slab>, stack_classes> slabs_with_room;
  std::array<std::size_t, stack_classes> in_use{};
  std::size_t mapped_guards = 0;
  std::size_t allowed_mapped_guards = 0;
};

depot& the_depot() {
  static auto* const instance = new depot;  // never destroyed: a static runtime may outlive it
  return *instance;
}

stack_slab& new_slab(unsigned size_class, std::size_t in_use) {
  const std::size_t stack_size = smallest_stack << size_class;
  const std::size_t stride = stack_guard_size + stack_size;
  const std::size_t wanted =
      std::max({std::size_t{1}, small_slab / stride, std::min(in_use, most_in_large_slab)});
  for (std::size_t count = wanted; count > 0; count /= 2) {
    if (auto memory = map_lazily(count * stride)) return *new stack_slab(stride, std::move(memory));
  }
  throw_out_of_address_space(stack_size);
}

void install_guard(stack_slab& slab, char* start) {
  if (install_light_guard(start)) return;
  depot& all = the_depot();
  if (all.mapped_guards >= all.allowed_mapped_guards)
    all.allowed_mapped_guards = most_mapped_guards();
  if (all.mapped_guards >= all.allowed_mapped_guards)
    throw_out_of_mappings(make_error_code(std::errc::not_enough_memory));
  if (::mprotect(start, stack_guard_size, PROT_NONE) != 0) throw_out_of_mappings();
  ++all.mapped_guards;
  ++slab.mapped_guards;
}

stack& take_from(stack_slab& slab, unsigned size_class) {
  if (stack* item = slab.returned) {
    slab.returned = item->next;
    return *item;
  }
  char* const start = slab.memory.get() + slab.guarded * slab.stride;
  install_guard(slab, start);
  stack& item = slab.stacks[slab.guarded++];
  item.bottom = start + stack_guard_size;
  item.size = slab.stride - stack_guard_size;
  item.slab = &slab;
  item.size_class = static_cast<std::uint8_t>(size_class);
  return item;
}

}  // namespace

stack& stack_depot::take(unsigned size_class) {
  depot& all = the_depot();
  const std::lock_guard hold(all.mutex);
  auto& slabs = all.slabs_with_room[size_class];
  if (slabs.empty()) slabs.push_back(new_slab(size_class, all.in_use[size_class]));
  stack_slab& slab = *slabs.front();
  stack& item = take_from(slab, size_class);
  if (++slab.in_use == slab.stacks.size()) slab.unlink();
  ++all.in_use[size_class];
  return item;
}

void stack_depot::give(stack& item) noexcept {
  if (item.resident) ::madvise(item.bottom, item.size, MADV_DONTNEED);
  item.resident = false;
  item.supplier = nullptr;

  std::unique_ptr<stack_slab> emptied;  // unmapped after the mutex is released
  depot& all = the_depot();
  const std::lock_guard hold(all.mutex);
  stack_slab& slab = *item.slab;
  item.next = slab.returned;
  slab.returned = &item;
  --all.in_use[item.size_class];
  auto& slabs = all.slabs_with_room[item.size_class];
  if (!slab.linked()) slabs.push_back(slab);
  // The last slab with room stays, or one stack going to and fro would map and unmap it each time.
  if (--slab.in_use == 0 && slabs.front() != slabs.back()) {
    slab.unlink();
    all.mapped_guards -= slab.mapped_guards;
    emptied.reset(&slab);
  }
}

}  // namespace weft::detail
