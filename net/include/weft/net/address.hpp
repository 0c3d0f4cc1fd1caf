// Socket addresses.
#pragma once

#include <weft/core/result.hpp>

#include <sys/socket.h>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::net {

/// An IPv4 or IPv6 address with a port, or a Unix socket's name.
class address {
 public:
  address() noexcept = default;
  address(const sockaddr* native, socklen_t size) noexcept;

  /// Reads "127.0.0.1:7000", "[::1]:7000", "[fe80::1%eth0]:7000", "unix:PATH" or, for the abstract
  /// namespace, "unix:@NAME". An unknown interface is `no_such_device`, and anything else is
  /// `invalid_argument`. Never suspends.
  static result<address> parse(std::string_view text);

  [[nodiscard]] int family() const noexcept { return storage_.ss_family; }
  [[nodiscard]] std::uint16_t port() const noexcept;

  /// Empty unless this is a Unix socket that has a file.
  [[nodiscard]] std::string unix_path() const;

  /// Returns the address in the form that `parse` reads.
  [[nodiscard]] std::string to_string() const;

  [[nodiscard]] const sockaddr* native() const noexcept {
    return reinterpret_cast<const sockaddr*>(&storage_);
  }
  [[nodiscard]] socklen_t native_size() const noexcept { return size_; }

  friend bool operator==(const address& left, const address& right) noexcept;

 private:
  [[nodiscard]] std::string_view unix_name() const noexcept;

  sockaddr_storage storage_{};
  socklen_t size_ = 0;
};

/// "host:port", with brackets around an IPv6 host that has none. A "unix:" host takes no port.
std::string join_host_port(std::string_view host, std::uint16_t port);

}  // namespace weft::net
