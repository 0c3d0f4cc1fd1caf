// A core's cache of small heap blocks, so that steady-state spawning does not call the allocator.
// A block goes back to the cache of whichever core frees it. So that a core which only spawns need
// not allocate for ever, a core with plenty leaves one bundle in `spare_bundles` for a core with
// none. The store of a bundle releases it to the exchange that takes it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <new>

namespace weft::detail {

class block_pool {
 public:
  block_pool() noexcept = default;
  block_pool(const block_pool&) = delete;
  block_pool& operator=(const block_pool&) = delete;
  ~block_pool();

  /// Any thread. These use the cache of the caller's core, if it is on one.
  static void* allocate(std::size_t size);
  static void free(void* block, std::size_t size) noexcept;

  [[nodiscard]] bool has_surplus() const noexcept;

  /// Frees surplus blocks that have not been needed since the last call.
  void trim() noexcept;

 private:
  static constexpr std::size_t granule = 16;
  static constexpr std::size_t classes = 64;
  static constexpr std::size_t bundle_size = 16;
  static constexpr std::size_t always_kept = 256;
  static constexpr std::size_t most_kept = 16384;

  struct free_block {
    free_block* next;
  };

  struct shelf {
    free_block* top = nullptr;
    std::size_t count = 0;
    std::size_t unused = 0;  // the lowest `count` since the last trim
  };

  void* pop(std::size_t size_class) noexcept;
  void offer_bundle(std::size_t size_class) noexcept;
  void take_bundle(std::size_t size_class) noexcept;

  static inline std::array<std::atomic<free_block*>, classes> spare_bundles{};

  std::array<shelf, classes> shelves_{};
};

/// Makes `new` and `delete` of a derived class use the pool.
struct pooled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized delete is its partner
  static void* operator new(std::size_t size) { return block_pool::allocate(size); }
  static void operator delete(void* block, std::size_t size) noexcept {
    block_pool::free(block, size);
  }
  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* block, std::align_val_t alignment) noexcept {
    ::operator delete(block, alignment);
  }
};

}  // namespace weft::detail
