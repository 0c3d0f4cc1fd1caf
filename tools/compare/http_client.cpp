#include "http_client.hpp"

#include <weft/core/result.hpp>

#include <fmt/core.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <array>
#include <stdexcept>
#include <system_error>

namespace weft::compare {
namespace {

/// The count of a transfer, or 0 if it would have blocked.
std::size_t transferred(ssize_t count) {
  if (count >= 0) return static_cast<std::size_t>(count);
  const std::error_code error = last_os_error();
  if (error == std::errc::operation_would_block || error == std::errc::interrupted) return 0;
  throw std::system_error(error, "lost a connection to the server");
}

}  // namespace

http_client::http_client(const net::address& server)
    : socket_(::socket(server.family(), SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const int on = 1;
  if (!socket_ || ::setsockopt(fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      ::connect(fd(), server.native(), server.native_size()) != 0) {
    throw std::system_error(last_os_error(), "cannot connect to the server");
  }
}

void http_client::send_get(std::string_view target) {
  outgoing_.append("GET ").append(target).append(" HTTP/1.1\r\nHost: localhost\r\n\r\n");
  send_queued();
}

void http_client::send_queued() {
  outgoing_.erase(0, transferred(::send(fd(), outgoing_.data(), outgoing_.size(),
                                        MSG_DONTWAIT | MSG_NOSIGNAL)));
}

void http_client::receive() {
  std::array<char, 16384> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t count = ::recv(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (count == 0) throw std::runtime_error("the server closed a connection");
  incoming_.append(bytes.data(), transferred(count));
}

std::optional<std::string> http_client::next_response() {
  constexpr std::string_view head_end = "\r\n\r\n";
  constexpr std::string_view length_header = "\r\nContent-Length: ";
  const std::size_t head_size = incoming_.find(head_end);
  if (head_size == std::string::npos) return std::nullopt;

  const std::string_view head(incoming_.data(), head_size);
  const std::size_t length_at = head.find(length_header);
  if (!head.starts_with("HTTP/1.1 200 ") || length_at == std::string_view::npos) {
    throw std::runtime_error(
        fmt::format("the server answered \"{}\"", head.substr(0, head.find('\r'))));
  }
  const std::size_t length =
      std::stoul(std::string(head.substr(length_at + length_header.size(), 12)));
  const std::size_t body_at = head_size + head_end.size();
  if (incoming_.size() < body_at + length) return std::nullopt;

  std::string body = incoming_.substr(body_at, length);
  incoming_.erase(0, body_at + length);
  return body;
}

std::string http_client::get(std::string_view target) {
  constexpr int patience_ms = 5000;
  send_get(target);
  for (;;) {
    if (auto body = next_response()) return std::move(*body);
    pollfd readable{.fd = fd(), .events = POLLIN, .revents = 0};
    if (::poll(&readable, 1, patience_ms) == 0) {
      throw std::runtime_error(fmt::format("the server did not answer GET {}", target));
    }
    receive();
  }
}

}  // namespace weft::compare
