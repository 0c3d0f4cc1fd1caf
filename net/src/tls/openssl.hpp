// Ownership of OpenSSL's objects, and its errors as error codes.
#pragma once

#include <weft/net/tls/errors.hpp>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <memory>
#include <new>
#include <string>
#include <system_error>

namespace weft::tls::detail {

template <auto Free>
struct freed_by {
  void operator()(auto* object) const noexcept { Free(object); }
};

template <class T, auto Free>
using owned = std::unique_ptr<T, freed_by<Free>>;

using owned_context = owned<SSL_CTX, SSL_CTX_free>;
using owned_ssl = owned<SSL, SSL_free>;
using owned_session = owned<SSL_SESSION, SSL_SESSION_free>;

/// Takes the result of a call that fails only for want of memory.
template <class T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

std::error_code truncation() noexcept;

/// `reason` is one of OpenSSL's `X509_V_ERR_` numbers.
std::error_code certificate_error(long reason) noexcept;

/// Empties this thread's queue of errors, and returns the first. The fiber must not have suspended
/// since the call that failed.
std::error_code take_error() noexcept;

/// Likewise, but returns only OpenSSL's words for it.
std::string take_reason();

}  // namespace weft::tls::detail
