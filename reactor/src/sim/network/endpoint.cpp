#include "reactor/src/sim/network/endpoint.hpp"

#include <fmt/core.h>

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/un.h>
#include <array>
#include <cstddef>
#include <cstring>

namespace weft::detail {
namespace {

constexpr std::uint32_t first_host = 0x0A00'0001;
constexpr std::uint32_t most_hosts = 0xFFFF;
constexpr std::size_t name_offset = offsetof(sockaddr_un, sun_path);

using ipv6_words = std::array<std::uint32_t, 4>;  // in the host's byte order
constexpr std::uint32_t private_prefix = 0xFD00'0000;
constexpr std::uint32_t mapped_mark = 0xFFFF;

int host_at(std::uint32_t ipv4) noexcept {
  if (ipv4 == INADDR_ANY) return endpoint::any;
  if (ipv4 >> 24 == IN_LOOPBACKNET) return endpoint::loopback;
  return ipv4 - first_host < most_hosts ? static_cast<int>(ipv4 - first_host) : endpoint::outside;
}

std::uint32_t ipv4_of(int host) noexcept {
  if (host >= 0) return first_host + static_cast<std::uint32_t>(host);
  return host == endpoint::loopback ? INADDR_LOOPBACK : INADDR_ANY;
}

endpoint from_ipv6(const sockaddr_in6& native) noexcept {
  ipv6_words words{};
  std::memcpy(words.data(), &native.sin6_addr, sizeof words);
  for (std::uint32_t& each : words) each = ntohl(each);
  const std::uint16_t port = ntohs(native.sin6_port);
  if (words == ipv6_words{0, 0, mapped_mark, words[3]}) return {AF_INET, host_at(words[3]), port};
  const bool is_host =
      words == ipv6_words{private_prefix, 0, 0, words[3]} && words[3] - 1 < most_hosts;
  return {AF_INET6,
          is_host                           ? static_cast<int>(words[3] - 1)
          : words == ipv6_words{}           ? endpoint::any
          : words == ipv6_words{0, 0, 0, 1} ? endpoint::loopback
                                            : endpoint::outside,
          port};
}

in6_addr ipv6_of(const endpoint& place) noexcept {
  ipv6_words words{0, 0, 0, place.host == endpoint::loopback ? 1U : 0U};
  if (place.host >= 0) words = {private_prefix, 0, 0, static_cast<std::uint32_t>(place.host) + 1};
  if (place.version == AF_INET) words = {0, 0, mapped_mark, ipv4_of(place.host)};
  for (std::uint32_t& each : words) each = htonl(each);
  in6_addr native{};
  std::memcpy(&native, words.data(), sizeof native);
  return native;
}

}  // namespace

std::optional<endpoint> endpoint::from_native(const sockaddr* native, socklen_t size) {
  if (native == nullptr || size < sizeof(sa_family_t)) return std::nullopt;
  if (native->sa_family == AF_INET && size >= sizeof(sockaddr_in)) {
    const auto& ipv4 = *reinterpret_cast<const sockaddr_in*>(native);
    return endpoint{AF_INET, host_at(ntohl(ipv4.sin_addr.s_addr)), ntohs(ipv4.sin_port)};
  }
  if (native->sa_family == AF_INET6 && size >= sizeof(sockaddr_in6)) {
    return from_ipv6(*reinterpret_cast<const sockaddr_in6*>(native));
  }
  if (native->sa_family != AF_UNIX || size > sizeof(sockaddr_un)) return std::nullopt;
  std::string name(reinterpret_cast<const sockaddr_un*>(native)->sun_path, size - name_offset);
  if (!name.starts_with('\0')) name.resize(std::strlen(name.c_str()));
  return endpoint{AF_UNIX, loopback, 0, std::move(name)};
}

socklen_t endpoint::to_native(int family, sockaddr_storage& into) const noexcept {
  into = {};
  into.ss_family = static_cast<sa_family_t>(family);
  if (family == AF_UNIX) {
    unix_name.copy(reinterpret_cast<sockaddr_un&>(into).sun_path, unix_name.size());
    const bool is_path = !unix_name.empty() && unix_name.front() != '\0';
    return static_cast<socklen_t>(name_offset + unix_name.size() + (is_path ? 1 : 0));
  }
  if (family == AF_INET) {
    auto& native = reinterpret_cast<sockaddr_in&>(into);
    native.sin_port = htons(port);
    native.sin_addr.s_addr = htonl(ipv4_of(host));
    return sizeof native;
  }
  auto& native = reinterpret_cast<sockaddr_in6&>(into);
  native.sin6_port = htons(port);
  native.sin6_addr = ipv6_of(*this);
  return sizeof native;
}

std::string endpoint::to_string() const {
  if (version == AF_UNIX) {
    return fmt::format("unix:{}{}", unix_name.starts_with('\0') ? "@" : "",
                       unix_name.substr(unix_name.starts_with('\0') ? 1 : 0));
  }
  if (version == AF_INET) return fmt::format("{}:{}", ipv4_text(host), port);
  std::array<char, INET6_ADDRSTRLEN> text{};
  const in6_addr native = ipv6_of(*this);
  return fmt::format("[{}]:{}", ::inet_ntop(AF_INET6, &native, text.data(), text.size()), port);
}

std::string endpoint::ipv4_text(int host) {
  std::array<char, INET_ADDRSTRLEN> text{};
  const std::uint32_t native = htonl(ipv4_of(host));
  return ::inet_ntop(AF_INET, &native, text.data(), text.size());
}

bool endpoint::covers(const endpoint& target) const noexcept {
  if (version == AF_UNIX || target.version == AF_UNIX)
    return version == target.version && unix_name == target.unix_name;
  if (port != target.port) return false;
  if (host == any) return version == AF_INET6 || target.version == AF_INET;
  return host == target.host && version == target.version;
}

}  // namespace weft::detail
