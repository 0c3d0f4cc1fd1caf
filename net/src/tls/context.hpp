// Setting up OpenSSL's contexts. These functions block, and throw `std::runtime_error` with one
// line.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/net/tls/session.hpp>
#include "net/src/tls/openssl.hpp"

#include <span>
#include <string>

namespace weft::tls::detail {

/// Makes a context with weft's versions, ciphers and modes.
owned_context make_context(const SSL_METHOD* side);

void use_identity(SSL_CTX& context, const identity& files);

/// Trusts the certificates in `file`. A server also names them to its clients.
void trust(SSL_CTX& context, const std::string& file, bool names_them);

/// The list as ALPN sends it.
std::string protocol_list(std::span<const std::string> protocols);

/// In a fiber, this runs `work` through `blocking`. Elsewhere it runs it on the spot.
void off_the_core(weft::detail::function_ref<void()> work);

inline const unsigned char* bytes_of(std::string_view text) noexcept {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace weft::tls::detail
