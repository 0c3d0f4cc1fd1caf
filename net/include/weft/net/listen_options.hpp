// The options that every weft server has.
#pragma once

#include <weft/net/listener.hpp>
#include <weft/reactor/command_line.hpp>

#include <cstdint>
#include <string>

namespace weft::net {

/// Adds `--bind`, `--port` and `--weft-reuse-port` to a command line.
class listen_options {
 public:
  listen_options(command_line& options, std::uint16_t default_port);
  listen_options(const listen_options&) = delete;
  listen_options& operator=(const listen_options&) = delete;
  ~listen_options() = default;

  /// Binds, and prints "listening on ADDRESS:PORT" on standard output. Throws if it cannot bind. If
  /// systemd has handed over a socket, it takes that, unless `--bind` or `--port` was given.
  [[nodiscard]] listener listen() const;

 private:
  const command_line& options_;
  bind_options binding_;
  std::string host_ = "127.0.0.1";
  std::uint16_t port_;
};

}  // namespace weft::net
