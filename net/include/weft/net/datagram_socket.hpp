// UDP and Unix datagram sockets.
#pragma once

#include <weft/core/result.hpp>
#include <weft/net/address.hpp>
#include <weft/net/socket_base.hpp>

#include <cstddef>
#include <span>
#include <string_view>

namespace weft::net {

struct datagram {
  std::size_t size = 0;
  address sender;
};

/// Any number of fibers may send and receive at once.
class datagram_socket : public socket_base {
 public:
  datagram_socket() noexcept = default;

  /// Binds to `local` by the same rules as `listener::bind`.
  static result<datagram_socket> bind(const address& local) noexcept;

  /// Takes over a datagram socket. If that fails, `fd` stays with the caller.
  static result<datagram_socket> adopt(descriptor&& fd) noexcept;

  result<void> send_to(std::string_view bytes, const address& peer) noexcept;

  /// Waits for the next datagram, which may be empty. One that does not fit in `buffer` is dropped,
  /// and the call fails with `errc::too_long`.
  result<datagram> receive_from(std::span<char> buffer) noexcept;

 private:
  datagram_socket(descriptor fd, bool for_clients) noexcept
      : socket_base(std::move(fd)), for_clients_(for_clients) {}

  result<void> send_to_unix(weft::detail::io_request& request) noexcept;

  /// A socket whose port the kernel picked is taken for a client's, so it makes no program ready.
  bool for_clients_ = false;
};

}  // namespace weft::net
