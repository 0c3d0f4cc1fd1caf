#include "net/src/http/websocket/handshake.hpp"

#include <weft/net/http/url.hpp>
#include "net/src/http/text.hpp"
#include "net/src/http/websocket/algorithms.hpp"

#include <stdexcept>

namespace weft::http::detail {
namespace {

/// Gives it as a browser would send it.
std::string origin_from(std::string_view text) {
  text = trimmed(text, " /");
  if (const auto parsed = url::parse(text)) return parsed->origin();
  if (text == "*" || text == "null" || text.find("://") != std::string_view::npos)
    return std::string(text);
  throw std::invalid_argument(
      fmt::format("the WebSocket origin \"{0}\" lacks its scheme, as in https://{0}", text));
}

/// Only browsers send an Origin.
bool is_from_allowed_page(const request& incoming, const websocket_options& options) {
  const auto origin = incoming.header("Origin");
  bool is_listed = false;
  for (const std::string& each : options.origins) {
    const std::string allowed = origin_from(each);
    is_listed |= allowed == "*" || same_ignoring_case(origin.value_or(""), allowed);
  }
  if (!origin || is_listed) return true;
  const std::size_t scheme_end = origin->find("://");
  return scheme_end != std::string_view::npos &&
         same_ignoring_case(origin->substr(scheme_end + 3), incoming.header("Host").value_or("/"));
}

}  // namespace

std::optional<std::string> agree_on_websocket(const request& incoming, response& reply,
                                              const websocket_options& options) {
  if (incoming.method() != "GET" || !incoming.asks_to_upgrade("websocket") ||
      incoming.header("Sec-WebSocket-Version") != "13") {
    reply.fail(426, "this path takes only WebSocket, in version 13");
    reply.add_header("Upgrade", "websocket");
    reply.add_header("Sec-WebSocket-Version", "13");
    return std::nullopt;
  }
  const std::string_view key = incoming.header("Sec-WebSocket-Key").value_or("");
  if (key.size() != websocket_key_size || !key.ends_with("==")) {
    reply.fail(400, "the Sec-WebSocket-Key is not 16 bytes in base64");
    return std::nullopt;
  }
  if (incoming.header("Transfer-Encoding") ||
      incoming.header("Content-Length").value_or("0") != "0") {
    reply.fail(400, "a request for a WebSocket must have no body");
    return std::nullopt;
  }
  if (!is_from_allowed_page(incoming, options)) {
    reply.fail(403, "pages from this origin may not open a WebSocket here");
    return std::nullopt;
  }
  reply.add_header("Sec-WebSocket-Accept", proof_for(key));
  for (const std::string& each : options.protocols) {
    if (!lists(incoming.headers(), "Sec-WebSocket-Protocol", each)) continue;
    reply.add_header("Sec-WebSocket-Protocol", each);
    return each;
  }
  return "";
}

}  // namespace weft::http::detail
