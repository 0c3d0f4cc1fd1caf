#include <weft/net/tls/client.hpp>

#include <weft/core/detail/require.hpp>
#include "net/src/tls/context.hpp"
#include "net/src/tls/secure_layer.hpp"
#include "reactor/src/loop/cluster.hpp"

#include <fmt/core.h>
#include <openssl/x509v3.h>

#include <map>
#include <mutex>
#include <stdexcept>

namespace weft::tls {
namespace {

/// The latest session with each server. OpenSSL changes a session that is in use, so what goes in
/// and out is a copy.
class session_cache {
 public:
  void keep(const std::string& server, const SSL_SESSION* session) {
    constexpr std::size_t most_servers = 1024;
    detail::owned_session copy(SSL_SESSION_dup(session));
    const std::lock_guard held(mutex_);
    if (sessions_.size() == most_servers && !sessions_.contains(server))
      sessions_.erase(sessions_.begin());
    sessions_[server].swap(copy);
  }

  detail::owned_session find(const std::string& server) {
    const std::lock_guard held(mutex_);
    const auto found = sessions_.find(server);
    if (found == sessions_.end() || !found->second) return nullptr;
    return detail::owned_session(SSL_SESSION_dup(found->second.get()));
  }

 private:
  std::mutex mutex_;
  std::map<std::string, detail::owned_session> sessions_;
};

int offer_session(SSL* ssl, SSL_SESSION* session) {
  try {
    detail::engine::of(ssl).session_arrived(session);
  } catch (const std::bad_alloc&) {
    // The next handshake is then a full one.
  }
  return 0;  // OpenSSL keeps its reference.
}

/// False for a name that is not fit. To OpenSSL, an empty one means any host, and one that begins
/// with a dot means any in that domain.
bool require_name(SSL* ssl, std::string name) {
  if (name.ends_with('.')) name.pop_back();
  if (name.empty() || name.starts_with('.') || name.find('\0') != std::string::npos) return false;
  X509_VERIFY_PARAM* const wanted = SSL_get0_param(ssl);
  // An address may be followed by "%" and an interface. SNI is only for host names.
  if (X509_VERIFY_PARAM_set1_ip_asc(wanted, name.substr(0, name.find('%')).c_str()) == 1)
    return true;
  X509_VERIFY_PARAM_set_hostflags(
      wanted, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  return X509_VERIFY_PARAM_set1_host(wanted, name.data(), name.size()) == 1 &&
         SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) == 1;
}

detail::owned_context client_context(const client_options& options) {
  detail::owned_context made = detail::make_context(TLS_client_method());
  SSL_CTX_set_verify(made.get(), SSL_VERIFY_PEER, nullptr);
  if (!options.roots_file.empty()) {
    detail::trust(*made, options.roots_file, false);
  } else if (SSL_CTX_set_default_verify_paths(made.get()) != 1) {
    throw std::runtime_error("cannot read the system's root certificates: " +
                             detail::take_reason());
  }
  const identity& own = options.identity;
  if (!own.certificate_file.empty() || !own.key_file.empty()) detail::use_identity(*made, own);
  SSL_CTX_set_session_cache_mode(made.get(), SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
  SSL_CTX_sess_set_new_cb(made.get(), offer_session);
  return made;
}

}  // namespace

struct client::state {
  detail::owned_context context;
  duration handshake_timeout{};
  std::string protocols;
  session_cache sessions;
};

client::client(const client_options& options) : state_(std::make_shared<state>()) {
  state_->handshake_timeout = options.handshake_timeout;
  state_->protocols = detail::protocol_list(options.protocols);
  detail::off_the_core([&] { state_->context = client_context(options); });
}

result<void> client::handshake(net::connection& server, std::string_view name,
                               std::span<const std::string> protocols) const {
  weft::detail::require_fiber("tls::client::handshake()");
  auto made = std::make_unique<detail::secure_layer>(*state_->context);
  SSL* const ssl = made->cipher.ssl();
  if (!require_name(ssl, std::string(name))) {
    ERR_clear_error();
    server.reset();
    return std::errc::invalid_argument;
  }
  const std::string offered =
      state_->protocols.empty() ? detail::protocol_list(protocols) : state_->protocols;
  if (SSL_set_alpn_protos(ssl, detail::bytes_of(offered), static_cast<unsigned>(offered.size())) !=
      0)
    throw std::bad_alloc();
  // A resumed session is not verified again, so it is only ever offered under the same name.
  const auto peer = server.socket().peer_address();
  std::string key = fmt::format("{} {}", name, peer ? peer->port() : 0);
  // A seed must not depend on earlier simulations. Their sessions sort first, and so leave first.
  if (const auto& cores = weft::detail::cluster::current("a TLS handshake"); cores.simulated())
    key = fmt::format("{:020} {}", cores.id(), key);
  if (const detail::owned_session known = state_->sessions.find(key))
    SSL_set_session(ssl, known.get());
  made->cipher.session_arrived = [shared = state_, key = std::move(key)](SSL_SESSION* session) {
    shared->sessions.keep(key, session);
  };
  SSL_set_connect_state(ssl);
  return detail::shake_hands(server, std::move(made), state_->handshake_timeout);
}

}  // namespace weft::tls
