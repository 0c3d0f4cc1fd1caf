// What every kind of socket can do.
//
// A socket belongs to no core: each operation goes to the driver of the core that its fiber is on.
// Operations obey the fiber's deadline and cancellation, and one that fails for either reason has
// transferred nothing. On a closed socket they fail with `errc::closed`.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/core/result.hpp>
#include <weft/net/address.hpp>
#include <weft/reactor/descriptor.hpp>
#include <weft/reactor/detail/io_handle.hpp>

namespace weft::detail {
class socket_calls;
}

namespace weft::net {

class socket_base {
 public:
  [[nodiscard]] result<address> local_address() const noexcept;
  [[nodiscard]] result<address> peer_address() const noexcept;

  /// Any option whose value is an `int`, such as `SOL_SOCKET, SO_RCVBUF`.
  result<void> set_option(int level, int name, int value) noexcept;
  [[nodiscard]] result<int> option(int level, int name) const noexcept;

  [[nodiscard]] bool is_open() const noexcept { return native_handle() >= 0; }
  [[nodiscard]] int native_handle() const noexcept { return handle_.number(); }

  /// Makes the operations of other fibers fail with `errc::closed`, waits until the kernel is done
  /// with them, and closes. So does the destructor.
  void close() noexcept { handle_.close(); }

  /// Gives the caller the descriptor, which is non-blocking. No operation may be in progress.
  descriptor release() noexcept { return handle_.release(); }

 protected:
  socket_base() noexcept = default;
  /// `fd` must be non-blocking.
  explicit socket_base(descriptor fd) noexcept : handle_(std::move(fd)) {}

  /// A non-blocking socket of `type`, for addresses like `kind`.
  static result<descriptor> open(const address& kind, int type) noexcept;

  /// Checks that `fd` is a socket of `type`, and makes it non-blocking.
  static result<void> prepare_adoption(const descriptor& fd, int type) noexcept;

  /// Runs `call(calls, fd)`, which returns a negative errno for a failure, while the socket is kept
  /// from closing.
  result<int> system_call(
      weft::detail::function_ref<int(weft::detail::socket_calls&, int)> call) const noexcept;

  /// Tries `request` once on this socket, without waiting.
  result<int> attempt(weft::detail::io_request& request) const noexcept;

  weft::detail::io_handle handle_;

 private:
  [[nodiscard]] result<address> address_of(bool peer) const noexcept;
};

}  // namespace weft::net
