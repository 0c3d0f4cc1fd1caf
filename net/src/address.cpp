#include <weft/net/address.hpp>

#include "net/src/host_and_port.hpp"

#include <fmt/core.h>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <arpa/inet.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/un.h>
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>

namespace weft::net {
std::optional<detail::host_and_port> detail::split_host_port(std::string_view untrimmed) {
  const std::string text = boost::trim_copy(std::string(untrimmed));
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos || text.find('\0') != std::string::npos) return std::nullopt;

  host_and_port parts{.host = text.substr(0, colon)};
  const auto [end, error] = std::from_chars(&text[colon + 1], &text[text.size()], parts.port);
  if (error != std::errc() || *end != '\0') return std::nullopt;
  if (parts.host.starts_with('[') && parts.host.ends_with(']')) {
    parts.host = parts.host.substr(1, parts.host.size() - 2);
  } else if (parts.host.find(':') != std::string::npos) {
    return std::nullopt;  // in "::1:80" there is no telling where the host ends
  }
  return parts;
}

namespace {

constexpr std::string_view unix_prefix = "unix:";
constexpr std::size_t unix_name_offset = offsetof(sockaddr_un, sun_path);

template <class Native>
address from_native(const Native& native) noexcept {
  return {reinterpret_cast<const sockaddr*>(&native), sizeof native};
}

result<address> parse_unix(std::string_view name) {
  sockaddr_un native{};
  native.sun_family = AF_UNIX;
  if (name.empty() || name.find('\0') != std::string_view::npos) return std::errc::invalid_argument;
  if (name.size() >= sizeof native.sun_path) return std::errc::filename_too_long;
  name.copy(native.sun_path, name.size());
  // An abstract name begins with a zero byte, and a path ends with one.
  const bool abstract = name.starts_with('@');
  if (abstract) native.sun_path[0] = '\0';
  return address(reinterpret_cast<const sockaddr*>(&native),
                 static_cast<socklen_t>(unix_name_offset + name.size() + (abstract ? 0 : 1)));
}

/// A link-local address is followed by "%" and the name or the number of its interface.
result<address> parse_v6(const detail::host_and_port& parts) {
  sockaddr_in6 native{};
  native.sin6_family = AF_INET6;
  native.sin6_port = htons(parts.port);
  const std::size_t percent = parts.host.find('%');
  if (::inet_pton(AF_INET6, parts.host.substr(0, percent).c_str(), &native.sin6_addr) != 1) {
    return std::errc::invalid_argument;
  }
  if (percent == std::string::npos) return from_native(native);

  const std::string zone = parts.host.substr(percent + 1);
  if (zone.empty()) return std::errc::invalid_argument;
  native.sin6_scope_id = ::if_nametoindex(zone.c_str());
  if (native.sin6_scope_id == 0) {
    const auto [end, error] =
        std::from_chars(zone.data(), zone.data() + zone.size(), native.sin6_scope_id);
    if (error != std::errc() || *end != '\0') return std::errc::no_such_device;
  }
  return from_native(native);
}

}  // namespace

address::address(const sockaddr* native, socklen_t size) noexcept
    : size_(std::min<socklen_t>(size, sizeof storage_)) {
  std::memcpy(&storage_, native, size_);
}

result<address> address::parse(std::string_view text) {
  if (const std::string trimmed = boost::trim_copy(std::string(text));
      boost::istarts_with(trimmed, unix_prefix)) {
    return parse_unix(std::string_view(trimmed).substr(unix_prefix.size()));
  }
  const auto parts = detail::split_host_port(text);
  if (!parts) return std::errc::invalid_argument;

  sockaddr_in v4{};
  v4.sin_family = AF_INET;
  v4.sin_port = htons(parts->port);
  if (::inet_pton(AF_INET, parts->host.c_str(), &v4.sin_addr) == 1) return from_native(v4);

  return parse_v6(*parts);
}

std::uint16_t address::port() const noexcept {
  if (family() != AF_INET && family() != AF_INET6) return 0;
  static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
  sockaddr_in start{};
  std::memcpy(&start, &storage_, sizeof start);
  return ntohs(start.sin_port);
}

std::string_view address::unix_name() const noexcept {
  if (family() != AF_UNIX || size_ <= unix_name_offset) return {};
  return {reinterpret_cast<const char*>(&storage_) + unix_name_offset, size_ - unix_name_offset};
}

std::string address::unix_path() const {
  return std::string(unix_name().substr(0, unix_name().find('\0')));
}

std::string address::to_string() const {
  if (unix_name().starts_with('\0'))
    return fmt::format("{}@{}", unix_prefix, unix_name().substr(1));
  if (family() == AF_UNIX) return fmt::format("{}{}", unix_prefix, unix_path());
  if (family() == AF_INET) {  // A proxy asks for each request, and getnameinfo is slow.
    const auto octets = std::bit_cast<std::array<std::uint8_t, 4>>(
        reinterpret_cast<const sockaddr_in*>(native())->sin_addr);
    return fmt::format("{}.{}.{}.{}:{}", octets[0], octets[1], octets[2], octets[3], port());
  }
  std::array<char, NI_MAXHOST> host{};
  if (::getnameinfo(native(), size_, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
    return {};
  }
  return join_host_port(host.data(), port());
}

bool operator==(const address& left, const address& right) noexcept {
  return left.size_ == right.size_ && std::memcmp(left.native(), right.native(), left.size_) == 0;
}

std::string join_host_port(std::string_view host, std::uint16_t port) {
  std::string name = boost::trim_copy(std::string(host));
  if (boost::istarts_with(name, unix_prefix)) return name;
  if (name.find(':') != std::string::npos && !name.starts_with('[')) {
    return fmt::format("[{}]:{}", name, port);
  }
  return fmt::format("{}:{}", name, port);
}

}  // namespace weft::net
