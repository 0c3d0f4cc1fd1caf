// Every call that weft's sockets make to the kernel, other than those that a driver makes for them.
// A simulation puts its own network in the kernel's place.
//
// No call waits. Each returns what the system call does, with an error as a negative errno, and
// leaves `errno` as it was.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>
#include <weft/reactor/detail/io_request.hpp>

#include <sys/socket.h>
#include <cstdint>
#include <span>

namespace weft::detail {

/// Linux gives no descriptor a number this high, so a simulated socket is never taken for a real
/// file.
inline constexpr int first_simulated_descriptor = 1 << 30;

class socket_calls {
 public:
  enum class queue : std::uint8_t { unread, unacknowledged };

  /// For a new socket: the network of the simulation that runs on this thread, or else the kernel.
  static socket_calls& for_new_socket() noexcept;

  /// For a socket that is open. If its simulation has ended, that is the kernel, which refuses it.
  static socket_calls& of(int fd) noexcept;

  /// A simulation calls this as it begins on this thread, and with null as it ends.
  static void simulate_with(socket_calls* network) noexcept;

  socket_calls() noexcept = default;
  socket_calls(const socket_calls&) = delete;
  socket_calls& operator=(const socket_calls&) = delete;

  /// The socket is non-blocking and close-on-exec.
  virtual int open(int family, int type) noexcept = 0;
  virtual void close(int fd) noexcept = 0;
  virtual int make_non_blocking(int fd) noexcept = 0;

  /// Removes a Unix socket's file if nothing is bound to it. Returns false if the path is a file of
  /// another kind, which waiting will not free.
  virtual bool clear_abandoned_file(const char* path, const sockaddr* local,
                                    socklen_t size) noexcept = 0;

  virtual int bind(int fd, const sockaddr* local, socklen_t size) noexcept = 0;
  virtual int listen(int fd) noexcept = 0;
  virtual int connect(int fd, const sockaddr* peer, socklen_t size) noexcept = 0;
  virtual int shutdown_write(int fd) noexcept = 0;

  /// Tries a request of any kind that is for sockets. It gives -EAGAIN if that would have to wait.
  virtual int attempt(const io_request& request) noexcept = 0;

  virtual int bytes_in(int fd, queue which) noexcept = 0;

  /// Returns the size of the address.
  virtual int address_of(int fd, bool of_peer, sockaddr_storage& into) noexcept = 0;

  virtual int set_option(int fd, int level, int name,
                         std::span<const std::byte> value) noexcept = 0;
  virtual int get_option(int fd, int level, int name, int& value) noexcept = 0;

  /// The clock from which SO_TIMESTAMPNS takes its stamps.
  [[nodiscard]] virtual duration wall_clock() noexcept = 0;

 protected:
  ~socket_calls() = default;
};

/// Turns what one of those calls has returned into a result.
inline result<int> to_result(int outcome) noexcept {
  if (outcome < 0) return std::error_code(-outcome, std::system_category());
  return outcome;
}

}  // namespace weft::detail
