// The client's side of TLS for the load generators. It does no I/O, and uses nothing of weft's own
// TLS.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct ssl_ctx_st;
struct ssl_st;

namespace weft::tools {

/// All of these throw `std::runtime_error` with the reason, also in a build that has no TLS.
class tls_server {
 public:
  /// Its certificate must have `name`, and lead to one in `roots_file` or else to the system's
  /// roots.
  tls_server(std::string name, const std::string& roots_file);

 private:
  friend class tls_filter;

  std::string name_;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// One connection, which always makes a full handshake. Bytes for the server are appended to
/// `wire`.
class tls_filter {
 public:
  /// If there is a `protocol`, such as "h2", the server must agree to it through ALPN.
  explicit tls_filter(const tls_server& server, std::string_view protocol = {});

  /// What is given during the handshake is held back until that is done.
  void encrypt(std::string_view plaintext, std::string& wire);

  /// Returns false once the server has said that nothing more will come.
  bool decrypt(std::string_view ciphertext, std::string& plaintext, std::string& wire);

 private:
  std::shared_ptr<ssl_st> ssl_;
  std::string held_;
  std::string protocol_;
};

}  // namespace weft::tools
