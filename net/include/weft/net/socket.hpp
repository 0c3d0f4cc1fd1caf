// Unbuffered TCP and Unix stream sockets.
#pragma once

#include <weft/core/result.hpp>
#include <weft/net/address.hpp>
#include <weft/net/socket_base.hpp>

#include <atomic>
#include <cstddef>
#include <span>
#include <string_view>

namespace weft::net {

class buffered_reader;
class buffered_writer;

/// One fiber may read while another writes. TCP sockets start with Nagle's algorithm off.
class socket : public socket_base {
 public:
  socket() noexcept = default;

  /// Takes over a connected stream socket. If that fails, `fd` stays with the caller.
  static result<socket> adopt(descriptor&& fd) noexcept;

  /// Waits for at least one byte. Fails with `errc::end_of_stream` once the peer has finished.
  result<std::size_t> read_some(std::span<char> buffer) noexcept;

  /// These wait until the kernel takes at least one byte.
  result<std::size_t> write_some(std::string_view bytes) noexcept;
  result<std::size_t> write_some(std::span<const std::string_view> pieces) noexcept;

  /// After a failure, some of the bytes may have been sent.
  result<void> write_all(std::string_view bytes) noexcept;
  result<void> write_all(std::span<const std::string_view> pieces) noexcept;

  /// Tells the peer that nothing more will come. Reading goes on.
  result<void> shutdown_write() noexcept;

  /// Closes with a TCP reset, so that the peer cannot mistake a truncated stream for a complete
  /// one.
  void reset() noexcept;

  /// Sets whether every close sends a reset, including the kernel's close when the process dies.
  result<void> reset_on_close(bool on) noexcept;

 private:
  friend class buffered_reader;
  friend class buffered_writer;
  friend class listener;
  friend result<socket> connect(const address& peer) noexcept;

  struct read_hints {
    bool expect_wait = false;
    bool ends_on_drain = false;
  };

  /// The kernel reports a reset only once, and an orderly end from then on. So if the writer gets
  /// that error, it leaves it here for the reader. The atomic orders no other memory.
  struct write_status {
    static constexpr int in_progress = -1;

    write_status() noexcept = default;
    write_status(write_status&& other) noexcept : value(other.value.load()) {}
    write_status& operator=(write_status&& other) noexcept {
      value = other.value.load();
      return *this;
    }
    ~write_status() = default;

    std::atomic<int> value{0};
  };

  explicit socket(descriptor fd) noexcept : socket_base(std::move(fd)) {}

  static result<socket> open_stream(const address& kind) noexcept;
  result<std::size_t> receive(std::span<char> buffer, read_hints hints) noexcept;
  std::error_code cause_of_end() noexcept;
  result<std::size_t> send(weft::detail::io_request& request) noexcept;
  result<std::size_t> send_without_waiting(std::string_view bytes) noexcept;
  result<void> connect_to(const address& peer) noexcept;

  write_status writing_;
};

result<socket> connect(const address& peer) noexcept;

/// Tries each address in turn. If all fail, it returns the last error. Each attempt gets an equal
/// share of the time left until the fiber's deadline, and all but the last get at most five
/// seconds.
result<socket> connect(std::span<const address> candidates) noexcept;

/// Resolves `peer`, and then tries each of its addresses in turn.
result<socket> connect(std::string_view peer);

}  // namespace weft::net
