// Requests to an admin endpoint, from a plain thread.
#pragma once

#include <weft/net/listener.hpp>
#include <weft/reactor/runtime.hpp>
#include "sockets.hpp"

#include <fmt/core.h>

#include <unistd.h>
#include <stdexcept>
#include <string>
#include <thread>

namespace weft::test {

/// An address on loopback on which nothing listens. Its host is this process's own, so that no test
/// which runs beside this one can take the port meanwhile.
inline std::string unused_address() {
  const int own = ::getpid();
  const std::string host = fmt::format("127.{}.{}.{}", 1 + own / 65536, own / 256 % 256, own % 256);
  return net::listen(host + ":0").local_address().to_string();
}

/// Returns the status, a space and the body, or an empty string if nothing listens. `request` is a
/// method and a target.
inline std::string ask_admin(const std::string& address, std::string_view request,
                             std::string_view body = {},
                             std::string_view headers = "Host: localhost\r\n") {
  const std::string reply = runtime({.cores = 1, .stall_after = {}}).run([&] {
    auto peer = net::connect(address);
    if (!peer) return std::string();
    return exchange(std::move(*peer), fmt::format("{} HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n{}",
                                                  request, headers, body.size(), body));
  });
  if (reply.empty()) return {};
  return reply.substr(sizeof "HTTP/1.1", 4) + reply.substr(reply.find("\r\n\r\n") + 4);
}

/// Asks until the answer begins with `wanted`. Throws after a minute.
inline void await_answer(const std::string& address, std::string_view request,
                         std::string_view wanted) {
  const time_point give_up = deadline_after(std::chrono::minutes(1));
  for (std::string answer; !(answer = ask_admin(address, request)).starts_with(wanted);) {
    if (now() > give_up)
      throw std::runtime_error(fmt::format("{} still gives \"{}\"", request, answer));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace weft::test
