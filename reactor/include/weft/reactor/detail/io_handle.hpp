// A descriptor that may be closed while other fibers are using it.
//
// Every use registers under `lock_`. Closing sets `closing_` and interrupts the registered fibers,
// whose waits look at that flag. The descriptor itself is closed only when the last has left, so
// its number cannot be reused while a request that names it is still with a driver.
#pragma once

#include <weft/core/detail/intrusive_list.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/detail/waiter_list.hpp>
#include <weft/core/result.hpp>
#include <weft/reactor/descriptor.hpp>
#include <weft/reactor/detail/io_request.hpp>

#include <atomic>

namespace weft::detail {

class io_handle {
 public:
  /// Keeps the descriptor open for as long as it lives.
  class use : public list_link {
   public:
    /// `waiter`, if not null, is interrupted by a close.
    explicit use(const io_handle& handle, fiber_record* waiter = nullptr) noexcept;
    use(const use&) = delete;
    use& operator=(const use&) = delete;
    ~use();

    /// Negative if the handle was closed already.
    [[nodiscard]] int fd() const noexcept { return fd_; }

   private:
    friend class io_handle;

    const io_handle& handle_;
    fiber_record* waiter_;
    int fd_ = -1;
  };

  io_handle() noexcept = default;
  explicit io_handle(descriptor fd) noexcept : fd_(std::move(fd)) {}
  io_handle(io_handle&& other) noexcept : fd_(other.release()) {}
  io_handle& operator=(io_handle&& other) noexcept;
  ~io_handle() { close(); }

  /// Runs `request` on this descriptor. Fails with `errc::closed` if the handle is closed before or
  /// during the operation.
  result<std::size_t> perform(io_request& request,
                              stop_level stops_at = stop_level::cancel) const noexcept;

  /// Interrupts the operations in progress, waits for them even if the caller is cancelled, and
  /// closes the descriptor. The caller has to be a fiber only if there are such operations.
  void close() noexcept { retire().close(); }

  /// Like `close`, but hands the descriptor to the caller unclosed. The result is empty if another
  /// caller took it first.
  descriptor retire() noexcept;

  /// Hands the descriptor to the caller. No operation may be in progress.
  descriptor release() noexcept;

  [[nodiscard]] int number() const noexcept { return use(*this).fd(); }

 private:
  mutable spin_lock lock_;
  // The interrupt that follows the store publishes this flag to the waiting fibers.
  std::atomic<bool> closing_{false};
  descriptor fd_;
  mutable intrusive_list<use> uses_;
  mutable waiter_list closers_;
};

}  // namespace weft::detail
