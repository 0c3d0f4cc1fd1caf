// The options of a server that can speak TLS.
#pragma once

#include <weft/net/listen_options.hpp>
#include <weft/net/tls/server.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace weft::tls {

/// Adds `--bind`, `--port`, `--tls-cert`, `--tls-key` and `--tls-client-ca` to a command line.
class listen_options {
 public:
  /// The command line adds its files to `defaults`.
  listen_options(command_line& options, std::uint16_t default_port, server_options defaults = {});

  /// Reads the certificates, if there are any, and then does what `net::listen_options::listen`
  /// does.
  ///
  /// While the result lives, SIGHUP reads them again and calls `reload_more`. A failure of either
  /// is logged, and the server goes on. With neither to do, SIGHUP is left alone.
  [[nodiscard]] net::entrance listen(std::function<void()> reload_more = {}) const;

 private:
  [[nodiscard]] server_options chosen() const;

  net::listen_options where_;
  server_options settings_;
  std::vector<std::string> certificate_files_;
  std::vector<std::string> key_files_;
};

}  // namespace weft::tls
