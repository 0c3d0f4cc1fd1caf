#include <weft/net/http/proxy.hpp>

#include "net/src/http/target.hpp"
#include "net/src/http/text.hpp"

namespace weft::http {
namespace {

bool is_for_one_connection(std::string_view name, std::span<const field> all) noexcept {
  return detail::is_framing(name) ||
         detail::is_one_of(name, {"Keep-Alive", "Proxy-Connection", "Proxy-Authenticate",
                                  "Proxy-Authorization", "TE", "Trailer", "Upgrade"}) ||
         detail::lists(all, "Connection", name);
}

/// Many servers take "_" in a name for "-", so such a name could pass for one that a proxy has set.
bool could_be_forged(std::string_view name) noexcept {
  constexpr std::string_view prefix = "X-Forwarded-";
  return detail::is_one_of(name, {"Forwarded", "X-Real-IP"}) ||
         detail::same_ignoring_case(name.substr(0, prefix.size()), prefix) ||
         name.find('_') != std::string_view::npos;
}

/// Without the port and the brackets.
std::string host_of(const net::address& peer) {
  const std::string text = peer.to_string();
  return std::string(detail::trimmed(std::string_view(text).substr(0, text.rfind(':')), "[]"));
}

/// The client cannot reach the upstream, so a place on that server becomes one on this.
std::string redirected(const std::string& location, const url& upstream) {
  const auto place = url::parse(location);
  if (!place || place->origin() != upstream.origin()) return location;
  // A browser would take a path that begins with two slashes for another server's name.
  const bool is_ambiguous = place->target.starts_with("//") || place->target.starts_with("/\\");
  return fmt::format("{}{}{}", is_ambiguous ? "/." : "", place->target,
                     location.substr(std::min(location.find('#'), location.size())));
}

}  // namespace

client_request forwarded(const request& incoming, const url& upstream) {
  const auto [authority, path, query] = detail::split_target(incoming.target());
  client_request made{.method = std::string(incoming.method()), .url = upstream.origin()};
  // A target such as "*" must not become a part of the host.
  made.url.append(path.starts_with('/') ? "" : "/")
      .append(path)
      .append(query.empty() ? "" : "?")
      .append(query);

  constexpr std::size_t added_headers = 4;
  made.headers.reserve(incoming.headers().size() + added_headers);
  for (const field& each : incoming.headers()) {
    if (!is_for_one_connection(each.name, incoming.headers()) && !could_be_forged(each.name) &&
        !detail::is_one_of(each.name, {"Host", "Expect"})) {
      made.headers.push_back(each);
    }
  }
  if (const net::address& peer = incoming.peer_address(); peer.port() != 0) {
    made.headers.push_back({"X-Forwarded-For", host_of(peer)});
  }
  if (const auto host = incoming.header("Host"))
    made.headers.push_back({"X-Forwarded-Host", std::string(*host)});
  made.headers.push_back(
      {"X-Forwarded-Proto", tls::is_secure(incoming.connection()) ? "https" : "http"});

  made.content_length = incoming.content_length();
  if (incoming.has_body()) made.body_source = [&incoming] { return incoming.read_body(); };
  return made;
}

result<void> relay(client_response& answer, response& reply) {
  reply.set_status(answer.status());
  reply.omit_default_content_type();
  for (const auto& [name, value] : answer.headers()) {
    if (detail::same_ignoring_case(name, "Location")) {
      reply.add_header(name, redirected(value, answer.url()));
    } else if (!is_for_one_connection(name, answer.headers()) &&
               !detail::same_ignoring_case(name, "Date")) {
      reply.add_header(name, value);
    }
  }
  const std::optional<std::uint64_t> length = answer.content_length();
  if (length) reply.set_content_length(*length);

  for (bool has_body = false;; has_body = true) {
    // What has arrived together goes out together, and a short response needs no flush at all.
    if (!answer.is_ready()) {
      if (const auto flushed = reply.flush(); !flushed)
        return flushed.error() == weft::errc::end_of_stream ? result<void>() : flushed;
    }
    const body_piece piece = answer.read_body();
    if (!piece) {
      if (reply.has_sent_head()) {
        reply.abort();
      } else {
        reply.fail(piece.error() == std::errc::timed_out ? 504 : 502,
                   "the upstream's response has failed");
      }
      return piece.error();
    }
    const std::optional<std::string_view> bytes = *piece;
    if (!bytes) {
      // Without this, a response to HEAD whose length is not known would be said to have none.
      if (!length && !has_body) static_cast<void>(reply.flush());
      return {};
    }
    reply.write(*bytes);
  }
}

}  // namespace weft::http
