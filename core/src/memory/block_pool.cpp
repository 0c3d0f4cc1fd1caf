#include "core/src/memory/block_pool.hpp"

#include <weft/core/detail/pooled.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "core/src/support/prefetch.hpp"
#include "core/src/support/sanitizers.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

block_pool::~block_pool() {
  for (std::size_t size_class = 0; size_class < classes; ++size_class) {
    do {
      while (void* block = pop(size_class)) ::operator delete(block);
    } while (take_spares_of(*this, (size_class + 1) * granule));
  }
}

void* block_pool::pop(std::size_t size_class) noexcept {
  shelf& from = shelves_[size_class];
  spare_block* block = from.top;
  if (block == nullptr) return nullptr;
  unpoison(block, (size_class + 1) * granule);
  from.top = block->next;
  prefetch_to_write(from.top);
  from.unused = std::min(from.unused, --from.count);
  return block;
}

void block_pool::offer_bundle(std::size_t size_class) noexcept {
  std::atomic<spare_block*>& spare = spares_[size_class];
  if (spare.load(std::memory_order_relaxed) != nullptr) return;
  shelf& from = shelves_[size_class];
  spare_block* last = from.top;
  for (std::size_t counted = 1; counted < bundle_size; ++counted) last = last->next;
  spare.store(std::exchange(from.top, std::exchange(last->next, nullptr)),
              std::memory_order_release);
  from.count -= bundle_size;
  from.unused = std::min(from.unused, from.count);
}

bool block_pool::take_spares_of(block_pool& other, std::size_t size) noexcept {
  const std::size_t size_class = (size - 1) / granule;
  if (size_class >= classes) return false;
  std::atomic<spare_block*>& spare = other.spares_[size_class];
  if (spare.load(std::memory_order_relaxed) == nullptr) return false;
  shelf& onto = shelves_[size_class];
  onto.top = spare.exchange(nullptr, std::memory_order_acquire);
  onto.count = onto.top != nullptr ? bundle_size : 0;
  return onto.top != nullptr;
}

void* block_pool::take(std::size_t size) noexcept {
  const std::size_t size_class = (size - 1) / granule;
  return size_class < classes ? pop(size_class) : nullptr;
}

bool block_pool::keep(void* block, std::size_t size) noexcept {
  const std::size_t size_class = (size - 1) / granule;
  if (size_class >= classes || shelves_[size_class].count == most_kept) return false;
  shelf& onto = shelves_[size_class];
  onto.top = new (block) spare_block{onto.top};
  poison(onto.top + 1, (size_class + 1) * granule - sizeof(spare_block));
  if (++onto.count >= 2 * bundle_size) offer_bundle(size_class);
  return true;
}

void* allocate_block(std::size_t size) {
  scheduler* const here = scheduler::current();
  void* const block = here != nullptr ? here->memory().take_block(size) : nullptr;
  return block != nullptr ? block : ::operator new(block_pool::rounded(size));
}

void free_block(void* block, std::size_t size) noexcept {
  scheduler* const here = scheduler::current();
  if (here == nullptr || !here->memory().blocks().keep(block, size))
    return ::operator delete(block);
  if (here->memory().blocks().has_surplus(size)) here->memory().trim_later();
}

bool block_pool::has_surplus() const noexcept {
  return std::ranges::any_of(shelves_, [](const shelf& each) { return each.count > always_kept; });
}

void block_pool::trim() noexcept {
  for (std::size_t size_class = 0; size_class < classes; ++size_class) {
    shelf& each = shelves_[size_class];
    const std::size_t keep = std::max(each.count - each.unused, always_kept);
    while (each.count > keep) ::operator delete(pop(size_class));
    each.unused = each.count;
  }
}

}  // namespace weft::detail
