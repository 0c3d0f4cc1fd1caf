// A handshake holds on to the contexts that it began with, since OpenSSL's callbacks point to them.
// `reload` only replaces the pointer to the present ones, under `lock`.
#include <weft/net/tls/server.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/core/log.hpp>
#include "net/src/tls/context.hpp"
#include "net/src/tls/secure_layer.hpp"

#include <openssl/x509v3.h>

#include <mutex>
#include <stdexcept>

namespace weft::tls {
namespace {

bool is_in_date(const X509* certificate) noexcept {
  return X509_cmp_timeframe(nullptr, X509_get0_notBefore(certificate),
                            X509_get0_notAfter(certificate)) == 0;
}

/// Whether they are for the same names, with keys of different kinds, such as ECDSA and RSA.
bool are_alternatives(const X509* one, const X509* other) noexcept {
  const auto names_of = [](const X509* certificate) -> const ASN1_OCTET_STRING* {
    X509_EXTENSION* const found =
        X509_get_ext(certificate, X509_get_ext_by_NID(certificate, NID_subject_alt_name, -1));
    return found != nullptr ? X509_EXTENSION_get_data(found) : nullptr;
  };
  return names_of(one) != nullptr && names_of(other) != nullptr &&
         ASN1_OCTET_STRING_cmp(names_of(one), names_of(other)) == 0 &&
         EVP_PKEY_get_base_id(X509_get0_pubkey(one)) !=
             EVP_PKEY_get_base_id(X509_get0_pubkey(other));
}

/// One context for each identity, or for each set of alternatives. Every handshake begins with the
/// first, whose keys seal the session tickets, so any core can resume any session.
class server_contexts {
 public:
  explicit server_contexts(const server_options& options) {
    if (options.identities.empty()) throw std::invalid_argument("a TLS server needs a certificate");
    if (options.client_certificate_optional && options.client_roots_file.empty()) {
      throw std::invalid_argument("client_certificate_optional needs a client_roots_file");
    }
    for (const identity& each : options.identities) add(each, options);
  }
  server_contexts(const server_contexts&) = delete;
  server_contexts& operator=(const server_contexts&) = delete;
  ~server_contexts() = default;

  [[nodiscard]] SSL_CTX& first() const noexcept { return *all_.front(); }

  /// Whether that identity's certificate is valid at present.
  [[nodiscard]] bool is_current(std::size_t index) const noexcept {
    return is_in_date(certificates_[index].get());
  }

 private:
  void add(const identity& files, const server_options& options) {
    detail::owned_context made = detail::make_context(TLS_server_method());
    detail::use_identity(*made, files);
    const X509* const certificate =
        certificates_
            .emplace_back(detail::allocated(X509_dup(SSL_CTX_get0_certificate(made.get()))))
            .get();
    for (const detail::owned_context& earlier : all_) {
      if (are_alternatives(SSL_CTX_get0_certificate(earlier.get()), certificate)) {
        return detail::use_identity(*earlier, files);
      }
    }
    configure(*all_.emplace_back(std::move(made)), options);
  }

  void configure(SSL_CTX& context, const server_options& options) {
    // A cache of sessions would be a lock that all cores take. Clients keep them as tickets
    // instead.
    SSL_CTX_set_session_cache_mode(&context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(&context, 1);
    constexpr std::string_view purpose = "weft";
    SSL_CTX_set_session_id_context(&context, detail::bytes_of(purpose), purpose.size());
    SSL_CTX_callback_ctrl(&context, SSL_CTRL_SET_TLSEXT_SERVERNAME_CB,
                          reinterpret_cast<void (*)()>(choose_identity));
    SSL_CTX_set_tlsext_servername_arg(&context, this);
    SSL_CTX_set_alpn_select_cb(&context, choose_protocol, nullptr);
    if (options.client_roots_file.empty()) return;
    detail::trust(context, options.client_roots_file, true);
    const int demand = options.client_certificate_optional ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    SSL_CTX_set_verify(&context, SSL_VERIFY_PEER | demand, nullptr);
  }

  /// A certificate with the very name comes before one with a wildcard.
  [[nodiscard]] SSL_CTX& context_for(const char* name) const noexcept {
    if (name == nullptr || all_.size() == 1) return first();
    for (const unsigned flags : {X509_CHECK_FLAG_NO_WILDCARDS + 0U, 0U}) {
      for (const detail::owned_context& each : all_) {
        if (X509_check_host(SSL_CTX_get0_certificate(each.get()), name, 0, flags, nullptr) == 1)
          return *each;
      }
    }
    return first();
  }

  static int choose_identity(SSL* ssl, int* /*alert*/, void* self) {
    const char* const name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    SSL_CTX& chosen = static_cast<const server_contexts*>(self)->context_for(name);
    return SSL_set_SSL_CTX(ssl, &chosen) != nullptr ? SSL_TLSEXT_ERR_OK
                                                    : SSL_TLSEXT_ERR_ALERT_FATAL;
  }

  static int choose_protocol(SSL* ssl, const unsigned char** chosen, unsigned char* size,
                             const unsigned char* offered, unsigned offered_size,
                             void* /*unused*/) {
    const std::string& own = detail::engine::of(ssl).protocols;
    if (own.empty()) return SSL_TLSEXT_ERR_NOACK;
    const int found =
        SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, detail::bytes_of(own),
                              static_cast<unsigned>(own.size()), offered, offered_size);
    return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
  }

  std::vector<detail::owned_context> all_;
  std::vector<detail::owned<X509, X509_free>> certificates_;  // one for each identity
};

}  // namespace

struct server::state {
  explicit state(server_options chosen)
      : options(std::move(chosen)), protocols(detail::protocol_list(options.protocols)) {}

  [[nodiscard]] std::shared_ptr<const server_contexts> present() noexcept {
    const std::lock_guard held(lock);
    return contexts;
  }

  /// A certificate that is out of date must not take the place of a good one. Otherwise it is only
  /// logged, since the server's other names, and clients that do not check, still work.
  void check_dates(const server_contexts& next) {
    const std::shared_ptr<const server_contexts> last = present();
    for (std::size_t index = 0; index < options.identities.size(); ++index) {
      if (next.is_current(index)) continue;
      const std::string complaint =
          fmt::format("the certificate in \"{}\" has expired, or is not yet valid",
                      options.identities[index].certificate_file);
      if (last && last->is_current(index)) throw std::runtime_error(complaint);
      log::warning("{}", complaint);
    }
  }

  const server_options options;
  const std::string protocols;
  weft::detail::spin_lock lock;
  std::shared_ptr<const server_contexts> contexts;
};

server::server(server_options options) : state_(std::make_shared<state>(std::move(options))) {
  reload();
}

void server::reload() const {
  detail::off_the_core([this] {
    std::shared_ptr<const server_contexts> other =
        std::make_shared<server_contexts>(state_->options);
    state_->check_dates(*other);
    const std::lock_guard held(state_->lock);
    state_->contexts.swap(other);
  });
}

result<void> server::handshake(net::connection& client,
                               std::span<const std::string> protocols) const {
  weft::detail::require_fiber("tls::server::handshake()");
  const std::shared_ptr<const server_contexts> contexts = state_->present();
  auto made = std::make_unique<detail::secure_layer>(contexts->first());
  made->cipher.protocols =
      state_->protocols.empty() ? detail::protocol_list(protocols) : state_->protocols;
  SSL_set_accept_state(made->cipher.ssl());
  return detail::shake_hands(client, std::move(made), state_->options.handshake_timeout);
}

}  // namespace weft::tls
