// A counting semaphore whose permits return their units when they are destroyed.
#pragma once

#include <weft/core/detail/lock_claims.hpp>
#include <weft/core/detail/waiter_list.hpp>
#include <weft/core/result.hpp>

#include <cstddef>
#include <optional>
#include <utility>

namespace weft {
namespace detail {
class lock_units;
}

/// Strictly first come, first served: a request for many units holds up smaller ones behind it.
/// Members that do not wait may be called from any thread. A background fiber that has taken a
/// permit runs in the default group while a foreground fiber waits for one.
class semaphore {
 public:
  class [[nodiscard]] permit {
   public:
    permit() noexcept = default;
    permit(permit&& other) noexcept
        : source_(std::exchange(other.source_, nullptr)),
          units_(other.units_),
          claim_(other.claim_) {}
    permit& operator=(permit&& other) noexcept {
      permit taken(std::move(other));
      std::swap(source_, taken.source_);
      std::swap(units_, taken.units_);
      std::swap(claim_, taken.claim_);
      return *this;
    }
    ~permit() { release(); }

    void release() noexcept {
      if (source_ != nullptr) std::exchange(source_, nullptr)->end_permit(units_, claim_);
    }

    /// Gives up the permit without returning its units to the semaphore.
    void consume() noexcept {
      if (source_ != nullptr && claim_ != nullptr) source_->end_permit(0, claim_);
      source_ = nullptr;
    }

   private:
    friend class semaphore;
    permit(semaphore& source, std::size_t units, detail::lock_claim* claim) noexcept
        : source_(&source), units_(units), claim_(claim) {}

    semaphore* source_ = nullptr;
    std::size_t units_ = 0;
    detail::lock_claim* claim_ = nullptr;
  };

  explicit semaphore(std::size_t units) noexcept : available_(units) {}

  /// Waits until `units` are available, and takes them. A call that fails has taken nothing.
  result<permit> acquire(std::size_t units = 1) noexcept;

  /// Empty if it would have to wait.
  std::optional<permit> try_acquire(std::size_t units = 1) noexcept;

  /// Adds units.
  void release(std::size_t units = 1) noexcept;

  [[nodiscard]] std::size_t available() const noexcept;

 private:
  friend class detail::lock_units;

  // These two give the claim of a background fiber, and otherwise null.
  result<detail::lock_claim*> acquire_for(const char* operation, std::size_t units) noexcept;
  std::optional<detail::lock_claim*> try_take(std::size_t units) noexcept;

  void end_permit(std::size_t units, detail::lock_claim* claim) noexcept;
  void unlock(std::size_t units, std::size_t total) noexcept;

  /// Stops the program if more than `total` units would be available.
  void add_units(std::size_t units, std::size_t total) noexcept;
  bool take(std::size_t units, detail::lock_claim* claim, detail::wake_guard& held) noexcept;
  void serve_waiters(detail::wake_guard& held) noexcept;

  mutable detail::spin_lock lock_;
  std::size_t available_;
  detail::waiter_list waiters_;
  detail::lock_claims claims_;
};

}  // namespace weft
