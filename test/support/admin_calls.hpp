// Requests to an admin endpoint, from a plain thread.
#pragma once

#include <weft/net/listener.hpp>
#include <weft/reactor/runtime.hpp>
#include "sockets.hpp"

#include <fmt/core.h>

#include <string>
#include <thread>

namespace weft::test {

/// An address on loopback on which nothing listens.
inline std::string unused_address() {
  return net::listen("127.0.0.1:0").local_address().to_string();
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

/// Asks until the answer begins with `wanted`.
inline void await_answer(const std::string& address, std::string_view request,
                         std::string_view wanted) {
  while (!ask_admin(address, request).starts_with(wanted)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace weft::test
