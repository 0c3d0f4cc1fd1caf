// Socket addresses.
#pragma once

#include <weft/core/result.hpp>

#include <sys/socket.h>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::net {

/// An IPv4 or IPv6 address with a port.
class address {
 public:
  address() noexcept = default;
  address(const sockaddr* native, socklen_t size) noexcept;

  /// Reads "127.0.0.1:7000" or "[::1]:7000". Anything else is `invalid_argument`. Never suspends.
  static result<address> parse(std::string_view text);

  [[nodiscard]] int family() const noexcept { return storage_.ss_family; }
  [[nodiscard]] std::uint16_t port() const noexcept;

  /// In the form that `parse` reads.
  [[nodiscard]] std::string to_string() const;

  [[nodiscard]] const sockaddr* native() const noexcept {
    return reinterpret_cast<const sockaddr*>(&storage_);
  }
  [[nodiscard]] socklen_t native_size() const noexcept { return size_; }

  friend bool operator==(const address& left, const address& right) noexcept;

 private:
  sockaddr_storage storage_{};
  socklen_t size_ = 0;
};

/// "host:port", with brackets around an IPv6 host that has none.
std::string join_host_port(std::string_view host, std::uint16_t port);

}  // namespace weft::net
