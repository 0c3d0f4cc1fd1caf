// The certificates that make-certificates describes.
#pragma once

#include <weft/net/tls/client.hpp>
#include <weft/net/tls/server.hpp>
#include "process.hpp"
#include "skip.hpp"

#include <stdexcept>

/// It also makes the certificates, which cannot be done while a runtime runs.
#define NEEDS_TLS() \
  NEEDS(weft::tls::available() && !weft::test::pem("root").empty(), "a build with TLS")

namespace weft::test {

/// The path of one of the files.
inline std::string pem(const std::string& name, const char* extension = ".pem") {
  static const scratch_folder folder;
  static const ending made =
      process({WEFT_SOURCE_DIR "/test/support/make-certificates", folder.path()}).wait();
  if (made.status != 0) throw std::runtime_error("cannot make the certificates: " + made.err);
  return folder.path() / (name + extension);
}

inline tls::identity identity_of(const std::string& name) {
  return {pem(name), pem(name, ".key")};
}

inline tls::server tls_server_as(const std::string& name) {
  return tls::server({.identities = {identity_of(name)}});
}

inline tls::client trusting_client() {
  return tls::client({.roots_file = pem("root")});
}

/// Adds the options that make a server of ours speak TLS as "local".
inline std::vector<std::string> with_tls(std::vector<std::string> command) {
  command.insert(command.end(), {"--tls-cert", pem("local"), "--tls-key", pem("local", ".key")});
  return command;
}

}  // namespace weft::test
