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
  /// A pass counts as work in progress until it is destroyed or reset.
  using pass = std::unique_ptr<gate, leave>;

  gate() noexcept = default;
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;

  /// Waits until every pass is gone, even if the fiber is cancelled or its deadline passes.
  ~gate();

  /// Fails with `errc::closed` once the gate is closed. Never suspends.
  result<pass> enter() noexcept;

  void close() noexcept;

  /// Closes the gate, and waits until every pass is gone. If that wait fails, the gate stays
  /// closed. After SIGTERM the caller is cancelled already, so call this under a `shield`, with a
  /// timeout inside the shield.
  result<void> drain() noexcept;

  [[nodiscard]] std::size_t inside() const noexcept;

 private:
  mutable detail::spin_lock lock_;
  std::size_t inside_ = 0;
  bool closed_ = false;
  detail::waiter_list waiters_;
};

}  // namespace weft
