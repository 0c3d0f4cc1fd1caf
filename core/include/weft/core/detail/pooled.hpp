// Small heap blocks from a cache that each core keeps, so that spawning does not call malloc.
#pragma once

#include <cstddef>
#include <new>

namespace weft::detail {

/// Any thread may call these. They use the cache of the caller's core, if it is on one.
void* allocate_block(std::size_t size);
void free_block(void* block, std::size_t size) noexcept;

/// Makes `new` and `delete` of a derived class use the pool.
struct pooled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized delete is its partner
  static void* operator new(std::size_t size) { return allocate_block(size); }
  static void operator delete(void* block, std::size_t size) noexcept { free_block(block, size); }
  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* block, std::align_val_t alignment) noexcept {
    ::operator delete(block, alignment);
  }
};

}  // namespace weft::detail
