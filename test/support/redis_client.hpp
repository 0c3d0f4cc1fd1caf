// A Redis client for fibers, which gives replies as the bytes that came.
#pragma once

#include <weft/net/connection.hpp>
#include "process.hpp"
#include "sockets.hpp"

#include <fmt/core.h>

#include <string>
#include <vector>

namespace weft::test {

using words = std::vector<std::string>;

inline std::string bulk(std::string_view bytes) {
  return fmt::format("${}\r\n{}\r\n", bytes.size(), bytes);
}

inline std::string encode(const words& command) {
  std::string bytes = fmt::format("*{}\r\n", command.size());
  for (const std::string& word : command) bytes += bulk(word);
  return bytes;
}

/// Throws `std::system_error` if the connection fails.
class redis_client {
 public:
  explicit redis_client(const std::string& address) : server_(connect_to(address)) {}

  void send(const words& command) { server_.write(encode(command)); }

  std::string reply() {
    std::string bytes = server_.read_line(1 << 16).value() + "\r\n";
    const bool is_string = bytes[0] == '$' || bytes[0] == '=';
    const bool is_list = bytes[0] == '*' || bytes[0] == '%';
    const long length = is_string || is_list ? std::stol(bytes.substr(1)) : -1;
    if (is_string && length >= 0) {
      return bytes + server_.read_exactly(static_cast<std::size_t>(length) + 2).value();
    }
    for (long left = bytes[0] == '%' ? 2 * length : length; left > 0; --left) bytes += reply();
    return bytes;
  }

  std::string operator()(const words& command) {
    send(command);
    return reply();
  }

 private:
  net::connection server_;
};

/// A running weft-kv.
struct kv_server {
  explicit kv_server(words options, words environment = {}, const char* program = "weft-kv")
      : child(with_start(program, std::move(options)), std::move(environment)) {}

  static words with_start(const char* program, words options) {
    options.insert(options.begin(), {program, "--port=0"});
    return options;
  }

  [[nodiscard]] std::string port() const { return address.substr(address.rfind(':') + 1); }

  process child;
  std::string address = child.listening_address();
};

}  // namespace weft::test
