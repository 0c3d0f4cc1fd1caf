// Unbuffered sockets. A socket belongs to no core: each operation goes to the driver of the core
// that its fiber is on. Operations obey the fiber's deadline and cancellation, and one that fails
// for either reason has transferred nothing.
#pragma once

#include <weft/core/result.hpp>
#include <weft/net/address.hpp>
#include <weft/reactor/descriptor.hpp>

#include <cstddef>
#include <span>
#include <string_view>

namespace weft::net {

class buffered_reader;

/// One fiber may read while another writes.
class socket {
 public:
  socket() noexcept = default;

  /// Waits for at least one byte. Fails with `errc::end_of_stream` once the peer has finished.
  result<std::size_t> read_some(std::span<char> buffer) noexcept;

  /// Waits until the kernel takes at least one byte.
  result<std::size_t> write_some(std::string_view bytes) noexcept;

  /// After a failure, some of the bytes may have been sent.
  result<void> write_all(std::string_view bytes) noexcept;

  /// Tells the peer that nothing more will come. Reading goes on.
  result<void> shutdown_write() noexcept;

  [[nodiscard]] result<address> local_address() const noexcept;
  [[nodiscard]] result<address> peer_address() const noexcept;

  [[nodiscard]] bool is_open() const noexcept { return static_cast<bool>(fd_); }
  [[nodiscard]] int native_handle() const noexcept { return fd_.get(); }

  void close() noexcept { fd_.close(); }

 private:
  friend class buffered_reader;
  friend class listener;
  friend result<socket> connect(const address& peer) noexcept;

  struct read_hints {
    bool expect_wait = false;
    bool ends_on_drain = false;
  };

  /// `fd` must be non-blocking.
  explicit socket(descriptor fd) noexcept : fd_(std::move(fd)) {}

  result<std::size_t> receive(std::span<char> buffer, read_hints hints) noexcept;

  descriptor fd_;
};

/// A TCP connection, with Nagle's algorithm off.
result<socket> connect(const address& peer) noexcept;

class listener {
 public:
  /// Port 0 picks a free one. Never suspends.
  static result<listener> bind(const address& local) noexcept;

  /// The next connection, with Nagle's algorithm off. If the wait is cancelled just as one arrives,
  /// it is returned.
  result<socket> accept() noexcept;

  [[nodiscard]] const address& local_address() const noexcept { return local_; }

  void close() noexcept { socket_.close(); }

 private:
  listener(socket bound, const address& local) noexcept
      : socket_(std::move(bound)), local_(local) {}

  socket socket_;
  address local_;
};

/// Binds to an address given as text, or throws `std::system_error` with a message that names it.
listener listen(std::string_view local);

}  // namespace weft::net
