// Counts work in progress, so that a shutdown can refuse more and wait for the rest.
#pragma once

#include <weft/core/detail/waiter_list.hpp>
#include <weft/core/result.hpp>

#include <cstddef>
#include <memory>

namespace weft {

/// Members that do not wait may be called from any thread.
class gate {
  struct leave {
    void operator()(gate* entered) const noexcept;
  };

 public:
  /// Counts as inside until it is destroyed or reset.
  using pass = std::unique_ptr<gate, leave>;

  gate() noexcept = default;
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;

  /// Waits for any passes that are out, whatever the fiber's cancellation or deadline.
  ~gate();

  /// Fails with `errc::closed` once the gate is closed. Never suspends.
  result<pass> enter() noexcept;

  void close() noexcept;

  /// Closes the gate, and waits until no pass is out. If that wait fails, the gate stays closed.
  /// After SIGTERM the caller is cancelled already, so put a `shield` before it, and a timeout
  /// around it.
  result<void> drain() noexcept;

  [[nodiscard]] std::size_t inside() const noexcept;

 private:
  mutable detail::spin_lock lock_;
  std::size_t inside_ = 0;
  bool closed_ = false;
  detail::waiter_list waiters_;
};

}  // namespace weft
