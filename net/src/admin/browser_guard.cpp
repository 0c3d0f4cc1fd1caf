#include "net/src/admin/browser_guard.hpp"

#include <boost/algorithm/string/case_conv.hpp>

#include <unistd.h>
#include <algorithm>
#include <array>
#include <locale>

namespace weft::admin {
namespace {

/// Without a port or a last dot, and in lower case. An IPv6 address keeps its brackets.
std::string bare_host(std::string_view text) {
  text = text.substr(0, text.find(':', text.starts_with('[') ? text.find(']') : 0));
  if (text.ends_with('.')) text.remove_suffix(1);
  return boost::to_lower_copy(std::string(text), std::locale::classic());
}

bool could_be_registered(const std::string& host) {
  constexpr std::array reserved_endings{".localhost", ".local", ".internal"};
  return host.find('.') != std::string::npos && !net::address::parse(host + ":0") &&
         std::ranges::none_of(reserved_endings, [&](auto each) { return host.ends_with(each); });
}

}  // namespace

browser_guard::browser_guard(const admin_options& options, const net::address& local)
    : has_host_names_(local.family() != AF_UNIX) {
  std::array<char, 256> machine{};
  ::gethostname(machine.data(), machine.size() - 1);
  names_ = {bare_host(options.address), bare_host(machine.data())};
  for (const std::string& each : options.names) names_.insert(bare_host(each));
}

bool browser_guard::is_own_host(std::string_view host_header) const {
  const std::string host = bare_host(host_header);
  return !has_host_names_ || !could_be_registered(host) || names_.contains(host);
}

std::string browser_guard::objection_to(const http::request& request) const {
  // A browser says "none" for an address that its user has typed, but says it only to loopback.
  const bool from_browser = request.header("User-Agent").value_or("").starts_with("Mozilla/") &&
                            request.header("Accept-Language");
  if (request.header("Origin") || request.header("Referer") ||
      request.header("Sec-Fetch-Site").value_or(from_browser ? "unknown" : "none") != "none") {
    return "the admin endpoint answers no request that a web page could have made";
  }
  if (!is_own_host(request.header("Host").value_or(""))) {
    return "a web page could have this host name: use an IP address, or give the name to "
           "--weft-admin-names";
  }
  return {};
}

}  // namespace weft::admin
