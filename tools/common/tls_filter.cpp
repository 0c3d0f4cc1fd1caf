#include "tls_filter.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <stdexcept>
#include <system_error>

namespace weft::tools {
namespace {

[[noreturn]] void throw_openssl_error(std::string_view what) {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code))
    throw std::system_error(ERR_GET_REASON(code), std::system_category(), std::string(what));
  const char* const reason = ERR_reason_error_string(code);
  throw std::runtime_error(
      fmt::format("{}: {}", what, reason != nullptr ? reason : "no reason was given"));
}

/// Throws unless the call only needs more input, or the server has finished. Returns false in that
/// case.
bool goes_on(SSL* ssl, int status) {
  const int kind = SSL_get_error(ssl, status);
  if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_ZERO_RETURN)
    return kind == SSL_ERROR_WANT_READ;
  const long verdict = SSL_get_verify_result(ssl);
  if (verdict == X509_V_OK) throw_openssl_error("TLS with the server has failed");
  ERR_clear_error();
  throw std::runtime_error(fmt::format("the server's certificate is refused: {} (see --tls-ca)",
                                       X509_verify_cert_error_string(verdict)));
}

}  // namespace

tls_server::tls_server(std::string name, const std::string& roots_file)
    : name_(std::move(name)), context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free) {
  SSL_CTX* const context = context_.get();
  if (context == nullptr) throw_openssl_error("cannot set up TLS");
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  const int loaded = roots_file.empty() ? SSL_CTX_set_default_verify_paths(context)
                                        : SSL_CTX_load_verify_file(context, roots_file.c_str());
  if (loaded != 1) throw_openssl_error(fmt::format("cannot read the roots in \"{}\"", roots_file));
}

tls_filter::tls_filter(const tls_server& server, std::string_view protocol)
    : ssl_(SSL_new(server.context_.get()), SSL_free), protocol_(protocol) {
  SSL* const ssl = ssl_.get();
  std::string name = server.name_;
  if (ssl == nullptr || SSL_set1_host(ssl, name.c_str()) != 1)
    throw_openssl_error("cannot set up TLS");
  // An IP address has not become the host, and is not sent by SNI.
  if (X509_VERIFY_PARAM_get0_host(SSL_get0_param(ssl), 0) != nullptr) {
    SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data());
  }
  if (!protocol.empty()) {
    const std::string offer = static_cast<char>(protocol.size()) + protocol_;
    if (SSL_set_alpn_protos(ssl, reinterpret_cast<const unsigned char*>(offer.data()),
                            static_cast<unsigned>(offer.size())) != 0) {
      throw_openssl_error("cannot set up TLS");
    }
  }
  SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_connect_state(ssl);
}

void tls_filter::encrypt(std::string_view plaintext, std::string& wire) {
  held_ += plaintext;
  if (std::size_t count = 0; !held_.empty()) {
    if (SSL_write_ex(ssl_.get(), held_.data(), held_.size(), &count) != 1) goes_on(ssl_.get(), 0);
    held_.erase(0, count);
  }
  BIO* const output = SSL_get_wbio(ssl_.get());
  const std::size_t size = BIO_ctrl_pending(output);
  wire.resize(wire.size() + size);
  BIO_read(output, wire.data() + (wire.size() - size), static_cast<int>(size));
}

bool tls_filter::decrypt(std::string_view ciphertext, std::string& plaintext, std::string& wire) {
  BIO_write(SSL_get_rbio(ssl_.get()), ciphertext.data(), static_cast<int>(ciphertext.size()));
  std::array<char, 16384> piece;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (std::size_t count = 0; SSL_read_ex(ssl_.get(), piece.data(), piece.size(), &count) == 1;) {
    plaintext.append(piece.data(), count);
  }
  if (!goes_on(ssl_.get(), 0)) return false;
  if (!protocol_.empty() && SSL_is_init_finished(ssl_.get()) == 1) {
    // OpenSSL has checked that the server's choice is what was offered.
    const unsigned char* chosen = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(ssl_.get(), &chosen, &size);
    if (size == 0)
      throw std::runtime_error(fmt::format("the server does not offer {} through ALPN", protocol_));
  }
  encrypt({}, wire);
  return true;
}

}  // namespace weft::tools
