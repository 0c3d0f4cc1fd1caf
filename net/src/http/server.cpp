#include <weft/net/http/server.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/net/http/version.hpp>
#include "net/src/http/h2/server_link.hpp"
#include "net/src/http/http1_session.hpp"
#include "net/src/http/unmetered.hpp"

#include <sys/socket.h>

namespace weft::http {
namespace detail {
namespace {

bool speaks_http2(const limits& bounds) noexcept {
  return bounds.most_streams > 0 && http2_available();
}

/// Waits for enough of the client's first bytes to tell.
bool begins_http2(net::connection& client, const limits& bounds) {
  // HTTP/2 begins with this, also after ALPN, and no request of HTTP/1.1 does.
  constexpr std::string_view preface = "PRI * HTTP/2.0";
  with_timeout(bounds.header_timeout, [&] {
    while (client.buffered().size() < preface.size() && preface.starts_with(client.buffered()) &&
           client.fill_within_request()) {
    }
  });
  return client.buffered().starts_with(preface);
}

void answer_client(const client_context& context) {
  net::connection& client = context.client;
  const limits& bounds = context.bounds;
  if (!client.buffered().empty() ||
      with_timeout(bounds.idle_timeout, [&] { return client.fill(); })) {
    const time_point first_byte = now();
    if (speaks_http2(bounds) && begins_http2(client, bounds)) {
      h2::server_link(context).serve();
    } else {
      http1_session(context).run(now() - first_byte);
    }
  }
  static_cast<void>(with_timeout(bounds.write_timeout, [&] { return client.close(); }));
}

}  // namespace

void serve_unmetered(net::connection& client, request_handler handler, const limits& bounds) {
  answer_client({client, handler, bounds, nullptr, false});
}

}  // namespace detail

void serve_connection(net::connection& client, request_handler handler, const limits& bounds) {
  weft::detail::require_fiber("http::serve_connection()");
  detail::answer_client({client, handler, bounds, nullptr, true});
}

void serve(net::entrance door, const net::serve_options& options, request_handler handler,
           const limits& bounds) {
  // The kernel stamps packets only while some socket asks for that, and a connection's first
  // request comes before its own socket can.
  if (bounds.shed_after > duration())
    static_cast<void>(door.source.set_option(SOL_SOCKET, SO_TIMESTAMPNS, 1));
  *door.protocols = {"http/1.1", "http/1.0"};
  if (detail::speaks_http2(bounds)) door.protocols->emplace(door.protocols->begin(), "h2");
  detail::body_budget budget(bounds);
  net::serve(std::move(door), options, [&](net::connection& client) {
    detail::answer_client({client, handler, bounds, &budget, true});
  });
}

}  // namespace weft::http
