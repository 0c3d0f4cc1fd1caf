#include "net/src/tls/even_sizes.hpp"

#include "reactor/src/sim/simulated_world.hpp"

#include <algorithm>
#include <array>

namespace weft::tls::detail {
namespace {

/// A signature has a record of its own, which is well under this.
constexpr std::size_t handshake_record_step = 256;

/// A session is well under this, unless it has a client's certificate of several kilobytes.
constexpr int session_size = 3000;

bool is_simulated() noexcept {
  return weft::detail::simulated_world::current() != nullptr;
}

std::size_t padding_for(SSL* /*ssl*/, int type, std::size_t size, void* /*unused*/) {
  return type == SSL3_RT_HANDSHAKE ? handshake_record_step - size % handshake_record_step : 0;
}

int pad_ticket(SSL* ssl, void* /*unused*/) {
  if (!is_simulated()) return 1;
  static const std::array<char, session_size> zeros{};
  SSL_SESSION* const session = SSL_get_session(ssl);
  // The first try settles the lengths of the headers around the padding.
  constexpr std::size_t first_try = 256;
  if (SSL_SESSION_set1_ticket_appdata(session, zeros.data(), first_try) != 1) return 0;
  const int missing = std::max(session_size - i2d_SSL_SESSION(session, nullptr), 0);
  return SSL_SESSION_set1_ticket_appdata(session, zeros.data(),
                                         first_try + static_cast<std::size_t>(missing));
}

}  // namespace

void even_out_sizes_in_simulation(SSL_CTX& context) {
  SSL_CTX_set_session_ticket_cb(&context, pad_ticket, nullptr, nullptr);
}

/// The callback would override the padding that the system's configuration asks for.
void even_out_sizes_in_simulation(SSL& connection) {
  if (is_simulated()) SSL_set_record_padding_callback(&connection, padding_for);
}

}  // namespace weft::tls::detail
