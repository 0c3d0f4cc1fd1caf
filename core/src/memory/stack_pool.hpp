// A core's cache of guarded stacks.
//
// Spawning reserves a stack without touching it. At the fiber's first run the reservation is
// swapped for the stack that this core used last, which is resident and in cache. So fibers that
// wait to start hold address space only.
//
// Stacks first come from a depot that the whole process shares. A fiber may start or end on another
// core than the one that supplied its stack. That core keeps a few such stacks, and sends the rest
// back to the supplier's mailbox in bundles, so a steady flow of fibers never goes to the depot.
#pragma once

#include <weft/core/detail/float_mode.hpp>
#include <weft/core/spawn_options.hpp>
#include "core/src/fiber/context.hpp"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

class host;
struct stack_slab;

struct stack : context {
  stack* next = nullptr;
  stack_slab* slab = nullptr;
  stack* bundled = nullptr;  ///< The next in a bundle that is on its way to the supplier.
  host* supplier = nullptr;  ///< The core that reserved it or started a fiber on it, if any.
  std::uint8_t size_class = 0;
  bool resident = false;  ///< Whether it has been run on since its pages were last given back.
  float_mode first_mode;  ///< What its fiber starts in, which is the mode of whoever spawned it.
};

/// This much memory below every stack cannot be touched. It is wide because libraries built without
/// stack-clash protection can step over a single page.
inline constexpr std::size_t stack_guard_size = std::size_t{64} << 10;

inline constexpr std::size_t stack_classes = std::bit_width(largest_stack / smallest_stack);

/// Throws `std::invalid_argument` above `largest_stack`.
unsigned stack_class_for(std::size_t size);

class stack_pool {
 public:
  /// `own` is the core whose pool this is, if it is a core's.
  explicit stack_pool(host* own = nullptr) noexcept : own_(own) {}
  stack_pool(const stack_pool&) = delete;
  stack_pool& operator=(const stack_pool&) = delete;
  ~stack_pool();

  /// Throws `std::system_error` if the kernel refuses more stacks.
  stack& reserve(unsigned size_class);

  /// Gives the stack that a new fiber is to run on, in exchange for a reservation from any core.
  stack& bind(stack& reserved) noexcept;

  /// Takes a stack that is no longer needed. True if the pool now holds more than it keeps for
  /// good.
  bool release(stack& unneeded) noexcept;

  /// Takes a bundle that another core has sent back.
  void take_back(stack& first) noexcept;

  [[nodiscard]] bool has_surplus() const noexcept;

  /// Marks, to be given back, the surplus stacks that have not been needed since the last call.
  /// It also sends off a bundle that has not filled up.
  void condemn_unused() noexcept;

  /// Gives back the memory of a few condemned stacks. True if more remain.
  bool give_back_some() noexcept;

 private:
  struct pile {
    stack* top = nullptr;
    std::size_t count = 0;
    std::size_t unused = 0;  // the lowest `count` since `condemn_unused`
    std::size_t condemned = 0;

    void push(stack& item) noexcept;
    stack& pop() noexcept;
  };

  struct shelf {
    pile resident;
    pile untouched;
  };

  void send_back(stack& item) noexcept;
  void send_bundle() noexcept;

  host* own_;
  stack* bundle_ = nullptr;  // All of its stacks have the same supplier.
  std::size_t bundle_size_ = 0;
  std::array<shelf, stack_classes> shelves_{};
};

}  // namespace weft::detail
