// The tree along which cancellation spreads. Every fiber has a node under its parent's, and a
// shield or a nursery adds one in between.
//
// A node's lock guards its list of children, and changes to its other fields. Locks are taken from
// ancestor to descendant only. `raise` holds every lock on the path that it is walking, and
// `attach_to` copies the parent's level under the parent's lock, so a new child is either reached
// by `raise` or starts with the raised level.
//
// A node that is closed while it has children stays in the tree, and its last child removes it.
// Once nobody can raise it any more, it is also `passable_`: for a fiber's node that is when the
// fiber's handle is gone too. To keep such nodes from forming ever longer chains, a node moves up
// past passable ancestors before it becomes passable itself. Only its owner ever changes a node's
// `parent_`, and only while the node is not closed. The owner is the fiber, and then its handle.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/intrusive_list.hpp>
#include <weft/core/detail/intrusive_queue.hpp>
#include <weft/core/detail/pooled.hpp>
#include <weft/core/detail/spin_lock.hpp>

#include <atomic>
#include <cstdint>

namespace weft::detail {

class fiber_record;

enum class stop_level : std::uint8_t {
  none,
  drain,   ///< Finish the work in hand: only waits for more work fail.
  cancel,  ///< Every wait fails.
};

class cancel_node : public list_link, public pooled {
 public:
  /// Makes the root of a tree.
  cancel_node() noexcept = default;

  /// Makes the node that is embedded in `fiber`'s record.
  explicit cancel_node(fiber_record& fiber) noexcept : fiber_(&fiber), embedded_(true) {}

  /// A new node under `parent`, which frees itself after `close`. `obeyed_by`, if not null, is
  /// interrupted when the level rises. Levels from above do not enter a shielded node.
  static cancel_node& open(cancel_node& parent, fiber_record* obeyed_by, bool shielded);

  void attach_to(cancel_node& parent) noexcept;

  /// Notes that the fiber has a handle, which can raise this node until it calls `forget`. Must be
  /// called before the node is attached.
  void remember() noexcept { remembered_ = true; }

  /// The fiber's handle calls this, on any thread, after the fiber has finished.
  void forget() noexcept {
    if (had_children_) [[unlikely]] {
      forget_with_children();
    }
  }

  /// Ends the owner's use of the node, and lifts its shield from any children that remain.
  void close() noexcept;

  /// Raises this node and its descendants to `level`, and interrupts their fibers. Any thread may
  /// call it.
  void raise(stop_level level) noexcept;

  /// Calls `visit` with each unfinished fiber below this node, while holding the tree's locks. Any
  /// thread may call it.
  void for_each_fiber(function_ref<void(fiber_record&)> visit) noexcept;

  /// This load pairs with the release in `raise`, so a fiber that stops sees what its canceller
  /// wrote before.
  [[nodiscard]] stop_level level() const noexcept { return level_.load(std::memory_order_acquire); }

 private:
  void walk(function_ref<bool(cancel_node&)> enter) noexcept;
  bool mark(stop_level level, intrusive_queue<fiber_record>& interrupted) noexcept;
  void forget_with_children() noexcept;
  void leave_to_children() noexcept;
  void move_above_passable_ancestors() noexcept;
  [[nodiscard]] cancel_node* leave_parent() noexcept;
  static void remove(cancel_node* node) noexcept;

  intrusive_list<cancel_node> children_;
  cancel_node* parent_ = nullptr;
  fiber_record* fiber_ = nullptr;
  spin_lock lock_;
  std::atomic<stop_level> level_{stop_level::none};
  std::atomic<bool> passable_{false};  // releases the final `parent_` to descendants that move up
  bool closed_ = false;
  bool remembered_ = false;
  bool shielded_ = false;
  bool embedded_ = false;
  bool had_children_ = false;
};

}  // namespace weft::detail
