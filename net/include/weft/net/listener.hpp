// A socket that accepts connections.
#pragma once

#include <weft/core/result.hpp>
#include <weft/net/address.hpp>
#include <weft/net/socket.hpp>
#include <weft/net/socket_base.hpp>

#include <string_view>

namespace weft::net {

struct bind_options {
  /// Lets other listeners that say the same bind to the address too, with SO_REUSEPORT. The kernel
  /// spreads clients among them, so a new process can serve before the old one stops.
  bool reuse_port = false;
};

class listener : public socket_base {
 public:
  /// Binds to `local` and listens. Port 0 picks a free port. A Unix socket's file that nothing
  /// listens on any more is replaced; the file is not removed afterwards. If the address is in use,
  /// it waits up to a second, since the sockets of a process that was just killed stay bound for a
  /// moment.
  static result<listener> bind(const address& local, const bind_options& options = {}) noexcept;

  /// Takes over a socket that is listening. If that fails, `fd` stays with the caller.
  static result<listener> adopt(descriptor&& fd) noexcept;

  /// Waits for the next connection. One that arrives just as the wait is cancelled is still
  /// returned.
  result<socket> accept() noexcept;

  /// Returns a connection that is waiting already, or fails with `operation_would_block`. It never
  /// suspends.
  result<socket> try_accept() noexcept;

  /// The address that the listener was bound to. It stays available after the listener is closed.
  [[nodiscard]] const address& local_address() const noexcept { return local_; }

  /// Whether another process may serve the address after this one: the listener was adopted, or
  /// bound with `reuse_port`.
  [[nodiscard]] bool may_have_successor() const noexcept { return is_adopted_ || reuses_port_; }

 private:
  explicit listener(descriptor fd) noexcept;

  [[nodiscard]] socket accepted(int number) const noexcept;

  address local_;
  bool is_adopted_ = false;
  bool reuses_port_ = false;
};

/// Binds to an address given as text, or throws `std::system_error` with a message that names it. A
/// host name is resolved, which only a fiber can do, and its first address that can be bound is
/// used.
///
/// "systemd:NAME" takes the socket with that FileDescriptorName which systemd has handed over, and
/// "systemd" the first. Each can be taken once.
listener listen(std::string_view local, const bind_options& options = {});

}  // namespace weft::net
