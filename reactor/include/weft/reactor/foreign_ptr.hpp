// Ownership that can cross cores, of an object that must be destroyed where it was made.
#pragma once

#include <weft/core/detail/pooled.hpp>
#include <weft/reactor/detail/call_message.hpp>

#include <cstdint>
#include <memory>
#include <utility>

namespace weft {
namespace detail {

/// Remembers the core that made it, and carries the message that takes it back there.
class homebound : public pooled {
 public:
  homebound(const homebound&) = delete;
  homebound& operator=(const homebound&) = delete;
  virtual ~homebound() = default;

  /// Destroys this object on the core that made it. Any thread may call it.
  void destroy_at_home() noexcept;

  /// The home core runs this when `message_` arrives.
  void operator()() noexcept { delete this; }

  [[nodiscard]] unsigned core() const noexcept { return core_; }

 protected:
  homebound() noexcept;

 private:
  call_message message_{.work = *this, .caller = {}};
  std::uint64_t cluster_id_;
  unsigned core_;
};

}  // namespace detail

/// Like `std::unique_ptr`, but wherever it is dropped, the object is destroyed on the core that
/// made it, in shard context: at once if that is here and its shard is not lent, and otherwise by a
/// message that nobody waits for. If that runtime has stopped, it is destroyed on the spot.
///
/// Using the object from another core is not synchronised in any way.
template <class T>
class foreign_ptr {
 public:
  foreign_ptr() noexcept = default;

  /// Only pinned fibers and shard context may make the object.
  template <class... Args>
  explicit foreign_ptr(std::in_place_t /*tag*/, Args&&... args)
      : held_(new holder(std::forward<Args>(args)...)) {}

  [[nodiscard]] T* get() const noexcept { return held_ ? std::addressof(held_->value) : nullptr; }
  T& operator*() const noexcept { return held_->value; }
  T* operator->() const noexcept { return get(); }
  explicit operator bool() const noexcept { return held_ != nullptr; }

  /// The core that made the object. The pointer must not be empty.
  [[nodiscard]] unsigned owner() const noexcept { return held_->core(); }

  void reset() noexcept { held_.reset(); }

 private:
  struct holder final : detail::homebound {
    template <class... Args>
    explicit holder(Args&&... args) : value(std::forward<Args>(args)...) {}
    T value;
  };

  struct send_home {
    void operator()(holder* held) const noexcept { held->destroy_at_home(); }
  };

  std::unique_ptr<holder, send_home> held_;
};

template <class T, class... Args>
foreign_ptr<T> make_foreign(Args&&... args) {
  return foreign_ptr<T>(std::in_place, std::forward<Args>(args)...);
}

}  // namespace weft
