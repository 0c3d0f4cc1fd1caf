#include "compare/load/client.hpp"

#include <weft/core/result.hpp>
#include "common/interruption.hpp"
#include "compare/load/wire.hpp"

#include <fmt/format.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <array>
#include <stdexcept>
#include <system_error>

namespace weft::compare {
namespace {

constexpr int patience_seconds = 10;

/// Returns the number of bytes that a send or a receive moved, or 0 if it would have blocked.
std::size_t transferred(ssize_t count) {
  if (count >= 0) return static_cast<std::size_t>(count);
  const std::error_code error = last_os_error();
  if (error == std::errc::operation_would_block || error == std::errc::interrupted) return 0;
  throw std::system_error(error, "lost a connection to the server");
}

}  // namespace

client::client(const net::address& server)
    : socket_(::socket(server.family(), SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const auto set = [this](int level, int name, const auto& value) {
    return ::setsockopt(fd(), level, name, &value, sizeof value) == 0;
  };
  // With SO_LINGER at zero, closing resets the connection. The server then drops its backlog of
  // requests, and no port is held in TIME_WAIT.
  if (!socket_ || !set(SOL_SOCKET, SO_SNDTIMEO, timeval{patience_seconds, 0}) ||
      !set(SOL_SOCKET, SO_LINGER, linger{1, 0}) ||
      (server.family() != AF_UNIX && !set(IPPROTO_TCP, TCP_NODELAY, 1)) ||
      ::connect(fd(), server.native(), server.native_size()) != 0) {
    std::error_code error = last_os_error();
    if (error == std::errc::operation_in_progress) error = make_error_code(std::errc::timed_out);
    tools::throw_if_interrupted();
    throw std::system_error(error, fmt::format("cannot connect to {}", server.to_string()));
  }
}

void client::send(std::string_view bytes) {
  const bool blocked = has_queued();
  outgoing_ += bytes;
  if (!blocked) send_queued();
}

void client::send_queued() {
  outgoing_.erase(0, transferred(::send(fd(), outgoing_.data(), outgoing_.size(),
                                        MSG_DONTWAIT | MSG_NOSIGNAL)));
}

void client::receive() {
  std::array<char, 65536> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t count = ::recv(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (count == 0) throw std::runtime_error("the server closed a connection that was in use");
  const std::size_t arrived = transferred(count);
  incoming_.erase(0, std::exchange(taken_, 0));
  incoming_.append(bytes.data(), arrived);
}

std::string_view client::take_reply(protocol spoken, const request_class& asked) {
  const std::string_view rest = std::string_view(incoming_).substr(taken_);
  const std::size_t length = reply_length(spoken, asked, rest);
  taken_ += length;
  return rest.substr(0, length);
}

std::string_view client::exchange(const load& offered, const planned_request& request) {
  const request_class& asked = offered.classes[request.kind];
  send(encode(offered, request));
  for (const time_point give_up = now() + std::chrono::seconds(patience_seconds);
       now() < give_up;) {
    tools::throw_if_interrupted();
    pollfd events{.fd = fd(), .events = POLLIN, .revents = 0};
    if (has_queued()) events.events |= POLLOUT;
    ::poll(&events, 1, 100);
    if (has_queued()) send_queued();
    receive();
    if (const std::string_view reply = take_reply(offered.protocol, asked); !reply.empty())
      return reply;
  }
  throw std::runtime_error(
      fmt::format("the server did not answer {} within {} seconds (if it has several ports, name "
                  "the right one with --port)",
                  asked.built_in ? asked.words[1] : asked.name, patience_seconds));
}

}  // namespace weft::compare
