// Unbuffered TCP and Unix stream sockets.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>
#include <weft/net/address.hpp>
#include <weft/net/socket_base.hpp>
#include <weft/net/transport.hpp>

#include <atomic>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace weft::net {

/// One fiber may read while another writes. TCP sockets start with Nagle's algorithm off.
class socket : public socket_base, public transport {
 public:
  socket() noexcept = default;

  /// Takes over a connected stream socket. If that fails, `fd` stays with the caller.
  static result<socket> adopt(descriptor&& fd) noexcept;

  result<void> shutdown_write() noexcept override;
  [[nodiscard]] bool has_input() const noexcept override;

  /// Whether the kernel holds bytes that have come and not been read, or that were written and have
  /// not been acknowledged.
  [[nodiscard]] bool has_unread() const noexcept;
  [[nodiscard]] bool has_unacknowledged() const noexcept;

  /// Whether the peer has closed, finished sending or reset the connection. Input that it sent
  /// before may still be unread.
  [[nodiscard]] bool peer_has_left() const noexcept;

  /// Waits until that is so, and reads nothing. Any number of fibers may wait, beside one that
  /// reads.
  result<void> wait_until_peer_leaves() const noexcept;

  /// Likewise, but a peer that has only finished sending does not count.
  result<void> wait_for_reset() const noexcept;

  /// From now on, each read notes when its bytes arrived. Only the reading fiber may call this.
  void time_arrivals() noexcept;

  /// When the newest bytes that have been read reached this host, if arrivals are timed. The kernel
  /// tells that for TCP. For a Unix socket it is when the reader became ready.
  [[nodiscard]] std::optional<time_point> arrived() const noexcept { return arrived_; }

  /// Closes with a TCP reset, so that the peer cannot mistake a truncated stream for a complete
  /// one.
  void reset() noexcept;

  /// Sets whether every close sends a reset, including the kernel's close when the process dies.
  result<void> reset_on_close(bool on) noexcept;

 private:
  friend class listener;
  friend result<socket> connect(const address& peer) noexcept;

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
  result<std::size_t> receive(std::span<char> buffer, read_hints hints) noexcept override;
  result<std::size_t> receive_timed(std::span<char> buffer, bool expect_wait,
                                    weft::detail::stop_level stops_at) noexcept;
  result<std::size_t> send(std::string_view bytes) noexcept override;
  result<std::size_t> send_pieces(std::span<const std::string_view> pieces) noexcept override;
  result<std::size_t> send_without_waiting(std::string_view bytes) noexcept override;
  result<std::size_t> perform_send(weft::detail::io_request& request) noexcept;
  std::error_code cause_of_end() noexcept;
  [[nodiscard]] bool has_events(unsigned wanted) const noexcept;
  result<void> connect_to(const address& peer) noexcept;

  write_status writing_;
  bool has_stamps_ = false;
  std::optional<time_point> arrived_;
};

result<socket> connect(const address& peer) noexcept;

/// Tries each address in turn. If all fail, it returns the last error. Each attempt gets an equal
/// share of the time left until the fiber's deadline, and all but the last get at most five
/// seconds.
result<socket> connect(std::span<const address> candidates) noexcept;

/// Resolves `peer`, and then tries each of its addresses in turn.
result<socket> connect(std::string_view peer);

}  // namespace weft::net
