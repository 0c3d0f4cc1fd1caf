// A core's cache of small heap blocks, so that steady-state spawning does not call the allocator.
// A block goes back to the cache of whichever core frees it. So that a core which only spawns need
// not allocate for ever, a core with plenty sets one bundle aside in its `spares_`, where a core
// with none may take it. The store of a bundle releases it to the exchange that takes it.
#pragma once

#include <weft/core/detail/spin_lock.hpp>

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

  /// Returns null if it has no block of that size.
  void* take(std::size_t size) noexcept;

  /// Takes the bundle that `other` has set aside, or returns false. This pool must have no block of
  /// that size.
  bool take_spares_of(block_pool& other, std::size_t size) noexcept;

  /// Returns false if the pool is full or the block is too large.
  bool keep(void* block, std::size_t size) noexcept;

  /// What to allocate for a block of that size, so that it can serve any other of its class.
  static std::size_t rounded(std::size_t size) noexcept {
    return ((size - 1) / granule + 1) * granule;
  }

  [[nodiscard]] bool has_surplus(std::size_t size) const noexcept {
    return shelves_[(size - 1) / granule].count > always_kept;
  }
  [[nodiscard]] bool has_surplus() const noexcept;

  /// Frees surplus blocks that have not been needed since the last call.
  void trim() noexcept;

 private:
  static constexpr std::size_t granule = 16;
  static constexpr std::size_t classes = 96;
  static constexpr std::size_t bundle_size = 16;
  static constexpr std::size_t always_kept = 256;
  static constexpr std::size_t most_kept = 16384;

  struct spare_block {
    spare_block* next;
  };

  struct shelf {
    spare_block* top = nullptr;
    std::size_t count = 0;
    std::size_t unused = 0;  // the lowest `count` since the last trim
  };

  void* pop(std::size_t size_class) noexcept;
  void offer_bundle(std::size_t size_class) noexcept;

  std::array<shelf, classes> shelves_{};
  alignas(cache_line) std::array<std::atomic<spare_block*>, classes> spares_{};
};

}  // namespace weft::detail
