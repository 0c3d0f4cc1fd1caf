#include "compare/options/server_url.hpp"

#include <weft/net/resolve.hpp>
#include <weft/reactor/runtime.hpp>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string.hpp>

#include <algorithm>
#include <stdexcept>

namespace weft::compare {
namespace {

bool is_whole_number(std::string_view text) {
  return !text.empty() && boost::all(text, boost::is_digit());
}

net::address address_of(const std::string& text) {
  if (const auto literal = net::address::parse(text)) return *literal;
  const auto found =
      runtime({.cores = 1, .backend = backend::epoll}).run([&] { return net::resolve(text); });
  if (!found) {
    throw std::invalid_argument(
        "an address like 127.0.0.1:8080, a known host and a port, an http:// or redis:// URL, or "
        "unix:PATH");
  }
  // Servers listen on IPv4 unless they are told otherwise.
  const auto version_4 = std::ranges::find(*found, AF_INET, &net::address::family);
  return version_4 != found->end() ? *version_4 : found->front();
}

/// Removes all from the first of the `marks` on, and returns that.
std::string split_off(std::string& text, const char* marks) {
  const std::size_t at = std::min(text.find_first_of(marks), text.size());
  std::string rest = text.substr(at);
  text.erase(at);
  return rest;
}

std::string without_escapes(std::string text) {
  for (std::size_t at = 0; (at = text.find('%', at)) != std::string::npos; ++at) {
    const std::string digits = text.substr(at + 1, 2);
    if (digits.size() == 2 && boost::all(digits, boost::is_xdigit())) {
      text.replace(at, 3, boost::algorithm::unhex(digits));
    }
  }
  return text;
}

/// As in redis-cli, a login without a colon is a password.
std::vector<std::string> login_command(std::string login) {
  const std::string password = split_off(login, ":");
  std::vector<std::string> command{"AUTH"};
  if (!login.empty()) command.push_back(without_escapes(login));
  if (!password.empty()) command.push_back(without_escapes(password.substr(1)));
  return command;
}

/// `rest` is what follows "://".
server_url parse_url(protocol scheme, bool is_secure, std::string rest) {
  split_off(rest, "#");
  std::string path = split_off(rest, "/?");
  const std::size_t at_sign = rest.rfind('@');
  const std::string login = at_sign == std::string::npos ? "" : rest.substr(0, at_sign);
  const std::string host = rest.substr(at_sign + 1);
  const bool has_port = host.find(':') != std::string::npos && !host.ends_with(']');
  const char* const usual_port = scheme == protocol::redis ? ":6379" : is_secure ? ":443" : ":80";
  if (scheme == protocol::http && !login.empty()) {
    throw std::invalid_argument("a URL without a login (give that with --header)");
  }
  server_url made{.address = address_of(has_port ? host : host + usual_port), .scheme = scheme};
  if (is_secure) {
    made.tls_name = boost::trim_copy_if(host.substr(0, has_port ? host.rfind(':') : host.size()),
                                        boost::is_any_of("[]."));
  }
  if (path == "/") path.clear();
  if (scheme == protocol::http) {
    made.host = host;
    made.path = path.starts_with('?') ? '/' + path : path;
    return made;
  }
  if (!login.empty()) made.greeting.push_back(login_command(login));
  if (path.empty() || path == "/0") return made;
  if (!path.starts_with('/') || !is_whole_number(path.substr(1))) {
    throw std::invalid_argument("a redis:// URL whose path is the number of a database");
  }
  made.greeting.push_back({"SELECT", path.substr(1)});
  return made;
}

}  // namespace

server_url parse_server(std::string_view text) {
  const std::string plain = boost::trim_copy(std::string(text));
  if (is_whole_number(plain)) return {address_of("127.0.0.1:" + plain)};
  if (boost::istarts_with(plain, "unix:")) return {address_of(plain)};
  const std::size_t scheme_end = plain.find("://");
  if (scheme_end == std::string::npos) {
    // People leave out "http://" as they do in a browser.
    return plain.find('/') == std::string::npos ? server_url{address_of(plain)}
                                                : parse_url(protocol::http, false, plain);
  }
  const std::string scheme = boost::to_lower_copy(plain.substr(0, scheme_end));
  const bool is_http = scheme == "http" || scheme == "https";
  if (!is_http && scheme != "redis" && scheme != "rediss") {
    throw std::invalid_argument("an address, or a URL with http, https, redis or rediss");
  }
  return parse_url(is_http ? protocol::http : protocol::redis,
                   scheme == "https" || scheme == "rediss", plain.substr(scheme_end + 3));
}

}  // namespace weft::compare
