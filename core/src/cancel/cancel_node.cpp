#include <weft/core/detail/cancel_node.hpp>

#include <weft/core/detail/fiber_record.hpp>
#include "core/src/fiber/scheduler.hpp"

#include <mutex>

namespace weft::detail {

cancel_node& cancel_node::open(cancel_node& parent, fiber_record* obeyed_by, bool shielded) {
  auto* node = new cancel_node;
  node->fiber_ = obeyed_by;
  node->shielded_ = shielded;
  node->attach_to(parent);
  return *node;
}

void cancel_node::attach_to(cancel_node& parent) noexcept {
  parent_ = &parent;
  const std::lock_guard hold(parent.lock_);
  if (!shielded_) level_.store(parent.level(), std::memory_order_relaxed);
  parent.children_.push_back(*this);
  parent.had_children_ = true;
}

/// Raises this node alone, whose lock the caller holds. Returns false if it had that level already,
/// so that its descendants can be skipped.
bool cancel_node::mark(stop_level level, fiber_queue& interrupted) noexcept {
  if (level_.load(std::memory_order_relaxed) >= level) return false;
  level_.store(level, std::memory_order_release);
  if (fiber_ != nullptr && fiber_->state.interrupt()) interrupted.push_back(*fiber_);
  return true;
}

/// Calls `enter` with this node, and with the children of each node for which it returns true.
void cancel_node::walk(function_ref<bool(cancel_node&)> enter) noexcept {
  // Depth first and without recursion, since the tree may be deeper than a stack allows. `at` and
  // its ancestors up to `this` are locked.
  lock_.lock();
  cancel_node* at = this;
  cancel_node* next = enter(*this) ? children_.front() : nullptr;
  while (next != nullptr || at != this) {
    if (next != nullptr) {
      at = next;
      at->lock_.lock();
      next = enter(*at) ? at->children_.front() : nullptr;
    } else {
      cancel_node* const parent = at->parent_;
      next = parent->children_.after(*at);
      at->lock_.unlock();
      at = parent;
    }
  }
  lock_.unlock();
}

void cancel_node::raise(stop_level level) noexcept {
  fiber_queue interrupted;
  walk([&](cancel_node& node) {
    return (&node == this || !node.shielded_) && node.mark(level, interrupted);
  });
  make_ready(interrupted);
}

void cancel_node::for_each_fiber(function_ref<void(fiber_record&)> visit) noexcept {
  walk([&](const cancel_node& node) {
    if (node.embedded_ && !node.closed_ && !node.fiber_->state.finished()) visit(*node.fiber_);
    return true;
  });
}

void cancel_node::close() noexcept {
  if (embedded_) {
    // Only the fiber itself gives its node a first child, so this needs no lock.
    if (!had_children_) {
      remove(leave_parent());
      return;
    }
    fiber_->state.retain();  // `remove` releases it
  }

  lock_.lock();
  if (!embedded_) fiber_ = nullptr;
  shielded_ = false;
  const bool childless = children_.empty();
  lock_.unlock();

  if (childless) {
    remove(this);
  } else {
    raise(parent_->level());
    leave_to_children();
  }
}

void cancel_node::forget_with_children() noexcept {
  remembered_ = false;
  // On a plain thread the tree is not safe to walk: the runtime, and the root with it, may end at
  // any moment.
  if (scheduler::current() == nullptr) {
    passable_.store(true, std::memory_order_release);
    return;
  }
  {
    const std::lock_guard hold(lock_);
    if (children_.empty()) return;  // it has left the tree
    closed_ = false;                // so that its last child does not remove it while it moves
  }
  leave_to_children();
}

/// Closes a node that had children a moment ago.
void cancel_node::leave_to_children() noexcept {
  move_above_passable_ancestors();
  lock_.lock();
  const bool childless = children_.empty();
  closed_ = true;
  passable_.store(!remembered_, std::memory_order_release);
  lock_.unlock();
  if (childless) remove(this);
}

void cancel_node::move_above_passable_ancestors() noexcept {
  while (parent_->passable_.load(std::memory_order_acquire)) {
    cancel_node& closed = *parent_;
    cancel_node& above = *closed.parent_;
    above.lock_.lock();
    closed.lock_.lock();
    unlink();
    above.children_.push_back(*this);
    parent_ = &above;
    const bool was_last = closed.children_.empty();
    closed.lock_.unlock();
    above.lock_.unlock();
    if (was_last) remove(&closed);
  }
}

/// Unlinks this node. Returns the parent if that is closed and this was its last child, or else
/// null.
cancel_node* cancel_node::leave_parent() noexcept {
  cancel_node& parent = *parent_;
  const std::lock_guard hold(parent.lock_);
  unlink();
  const bool was_last = parent.closed_ && parent.children_.empty();
  return was_last ? &parent : nullptr;
}

/// Removes a node that is closed and childless, and the ancestors that only it kept in the tree.
void cancel_node::remove(cancel_node* node) noexcept {
  while (node != nullptr) {
    cancel_node* const next = node->leave_parent();
    if (node->embedded_) {
      node->fiber_->release();
    } else {
      delete node;
    }
    node = next;
  }
}

}  // namespace weft::detail
