#include "net/src/tls/context.hpp"

#include <weft/core/detail/require.hpp>
#include <weft/reactor/blocking.hpp>
#include "net/src/tls/even_sizes.hpp"

#include <fmt/core.h>
#include <openssl/pem.h>

#include <stdexcept>
#include <vector>

namespace weft::tls::detail {
namespace {

using owned_file = owned<BIO, BIO_free>;
using owned_certificate = owned<X509, X509_free>;
using owned_key = owned<EVP_PKEY, EVP_PKEY_free>;

[[noreturn]] void refuse(const char* kind, const std::string& path, std::string_view reason) {
  ERR_clear_error();
  throw std::runtime_error(fmt::format("cannot use the {} file \"{}\": {}", kind, path, reason));
}

owned_file open_file(const char* kind, const std::string& path) {
  ERR_clear_error();
  owned_file file(BIO_new_file(path.c_str(), "re"));
  if (!file) refuse(kind, path, take_reason());
  return file;
}

/// Without this, OpenSSL would ask for a passphrase on the terminal.
int note_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* was_wanted) {
  *static_cast<bool*>(was_wanted) = true;
  return -1;
}

std::vector<owned_certificate> read_certificates(const std::string& path) {
  const owned_file file = open_file("certificate", path);
  std::vector<owned_certificate> found;
  bool is_encrypted = false;
  while (owned_certificate next{
      PEM_read_bio_X509_AUX(file.get(), nullptr, note_passphrase, &is_encrypted)}) {
    found.push_back(std::move(next));
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    refuse("certificate", path,
           fmt::format("certificate {} is damaged ({})", found.size() + 1, take_reason()));
  }
  if (found.empty()) refuse("certificate", path, "it holds no certificate in PEM");
  ERR_clear_error();
  return found;
}

owned_key read_key(const std::string& path) {
  const owned_file file = open_file("key", path);
  bool is_encrypted = false;
  owned_key key(PEM_read_bio_PrivateKey(file.get(), nullptr, note_passphrase, &is_encrypted));
  if (!key)
    refuse("key", path, is_encrypted ? "it has a passphrase" : "it holds no private key in PEM");
  return key;
}

}  // namespace

owned_context make_context(const SSL_METHOD* side) {
  owned_context made(SSL_CTX_new(side));
  SSL_CTX* const context = made.get();
  // The system's configuration may ask for a later version. The ciphers are those for TLS 1.2.
  if (!made ||
      (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION &&
       SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1) ||
      SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") != 1) {
    throw std::runtime_error("cannot set up TLS: " + take_reason());
  }
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  even_out_sizes_in_simulation(*context);
  return made;
}

void use_identity(SSL_CTX& context, const identity& files) {
  const std::vector<owned_certificate> chain = read_certificates(files.certificate_file);
  const owned_key key = read_key(files.key_file);
  if (X509_check_private_key(chain.front().get(), key.get()) != 1) {
    refuse(
        "key", files.key_file,
        fmt::format("it does not match the first certificate in \"{}\"", files.certificate_file));
  }
  bool is_taken =
      SSL_CTX_use_cert_and_key(&context, chain.front().get(), key.get(), nullptr, 1) == 1;
  for (const owned_certificate& each : std::span(chain).subspan(1)) {
    is_taken = is_taken && SSL_CTX_add1_chain_cert(&context, each.get()) == 1;
  }
  if (!is_taken) refuse("certificate", files.certificate_file, take_reason());
}

void trust(SSL_CTX& context, const std::string& file, bool names_them) {
  X509_STORE* const store = SSL_CTX_get_cert_store(&context);
  for (const owned_certificate& each : read_certificates(file)) {
    if (X509_STORE_add_cert(store, each.get()) != 1 ||
        (names_them && SSL_CTX_add_client_CA(&context, each.get()) != 1)) {
      refuse("certificate", file, take_reason());
    }
  }
  // A certificate in the file is trusted even if it is not a root.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
}

std::string protocol_list(std::span<const std::string> protocols) {
  std::string list;
  for (const std::string& each : protocols) {
    if (each.empty() || each.size() > 255) {
      throw std::invalid_argument("the name of a protocol has from 1 to 255 bytes");
    }
    list.append(1, static_cast<char>(each.size())).append(each);
  }
  return list;
}

void off_the_core(weft::detail::function_ref<void()> work) {
  if (weft::detail::in_fiber()) {
    blocking([work] { work(); }).value();
  } else {
    work();
  }
}

}  // namespace weft::tls::detail
