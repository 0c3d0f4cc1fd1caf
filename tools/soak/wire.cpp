#include "wire.hpp"

#include <weft/core/result.hpp>

#include <fmt/format.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <array>
#include <stdexcept>
#include <system_error>

namespace weft::soak {
namespace {

void check_call(long status, const char* what) {
  if (status < 0) throw std::system_error(last_os_error(), what);
}

void set_option(const descriptor& socket, int level, int name, const auto& value) {
  check_call(::setsockopt(socket.get(), level, name, &value, sizeof value), "cannot set an option");
}

}  // namespace

wire::wire(std::uint16_t port, std::chrono::seconds patience, bool narrow)
    : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), patience_(patience) {
  check_call(socket_.get(), "cannot make a socket");
  set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
  if (narrow) {
    // The kernel sizes the server's send buffer by the segment size, so small segments keep that
    // buffer small too.
    set_option(socket_, IPPROTO_TCP, TCP_MAXSEG, 1024);
    set_option(socket_, SOL_SOCKET, SO_RCVBUF, 16'384);
  }
  sockaddr_in server{};
  server.sin_family = AF_INET;
  server.sin_port = htons(port);
  server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  check_call(::connect(socket_.get(), reinterpret_cast<sockaddr*>(&server), sizeof server),
             "cannot connect");
}

void wire::await(short event, const char* what) {
  // The wait is made in short steps, so that a pause of the whole machine uses up only one of them.
  constexpr std::chrono::milliseconds step(100);
  for (auto steps = patience_ / step; steps > 0; --steps) {
    pollfd watched{.fd = socket_.get(), .events = event, .revents = 0};
    if (::poll(&watched, 1, static_cast<int>(step.count())) > 0) return;
  }
  throw std::runtime_error(fmt::format("a hang: {} for {} s", what, patience_.count()));
}

void wire::send(std::string_view bytes) {
  while (!bytes.empty()) {
    await(POLLOUT, "the server took nothing");
    const ssize_t sent =
        ::send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    check_call(sent, "cannot send");
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

bool wire::receive() {
  await(POLLIN, "the server sent nothing");
  std::array<char, 16'384> piece{};
  const ssize_t count = ::recv(socket_.get(), piece.data(), piece.size(), MSG_DONTWAIT);
  check_call(count, "cannot receive");
  received_.append(piece.data(), static_cast<std::size_t>(count));
  return count > 0;
}

void wire::receive_more() {
  const bool more = receive();
  expect_answer(more, received_, "more before the end of the stream");
}

std::string wire::read_line() {
  while (received_.find("\r\n") == std::string::npos) receive_more();
  std::string line = read(received_.find("\r\n"));
  received_.erase(0, 2);
  return line;
}

std::string wire::read(std::size_t count) {
  while (received_.size() < count) receive_more();
  std::string bytes = received_.substr(0, count);
  received_.erase(0, count);
  return bytes;
}

void wire::finish() {
  check_call(::shutdown(socket_.get(), SHUT_WR), "cannot finish");
  receive();
  expect_answer(received_.empty(), received_, "the end of the stream");
}

void wire::abort() {
  set_option(socket_, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
}

void expect_answer(bool holds, std::string_view answer, std::string_view expected) {
  constexpr std::size_t shown = 80;
  if (holds) return;
  throw std::runtime_error(fmt::format("a wrong answer: {:?}, and not {:?}",
                                       answer.substr(0, shown), expected.substr(0, shown)));
}

}  // namespace weft::soak
