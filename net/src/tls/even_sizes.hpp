// In a simulation, TLS must send the same number of bytes in every run, or the same seed would not
// give the same schedule. Two things vary with OpenSSL's random numbers: the length of an ECDSA
// signature, and that of a number in a session's ticket. So there both are padded. Nothing changes
// outside one.
#pragma once

#include "net/src/tls/openssl.hpp"

namespace weft::tls::detail {

void even_out_sizes_in_simulation(SSL_CTX& context);
void even_out_sizes_in_simulation(SSL& connection);

}  // namespace weft::tls::detail
