#include <weft/net/transport.hpp>

#include <weft/core/detail/require.hpp>

namespace weft::net {

result<std::size_t> transport::read_some(std::span<char> buffer) noexcept {
  weft::detail::require_fiber("socket::read_some()");
  return buffer.empty() ? 0U : receive(buffer, {});
}

result<std::size_t> transport::write_some(std::string_view bytes) noexcept {
  weft::detail::require_fiber("socket::write_some()");
  return bytes.empty() ? 0U : send(bytes);
}

result<std::size_t> transport::write_some(std::span<const std::string_view> pieces) noexcept {
  weft::detail::require_fiber("socket::write_some()");
  while (!pieces.empty() && pieces.front().empty()) pieces = pieces.subspan(1);
  return pieces.empty() ? 0U : send_pieces(pieces);
}

result<void> transport::write_all(std::string_view bytes) noexcept {
  weft::detail::require_fiber("socket::write_all()");
  while (!bytes.empty()) {
    const auto sent = write_some(bytes);
    if (!sent) return sent.error();
    bytes.remove_prefix(*sent);
  }
  return {};
}

result<void> transport::write_all(std::span<const std::string_view> pieces) noexcept {
  weft::detail::require_fiber("socket::write_all()");
  while (!pieces.empty()) {
    const auto sent = write_some(pieces);
    if (!sent) return sent.error();
    std::size_t left = *sent;
    for (; !pieces.empty() && left >= pieces.front().size(); pieces = pieces.subspan(1)) {
      left -= pieces.front().size();
    }
    if (left == 0) continue;
    if (const auto rest = write_all(pieces.front().substr(left)); !rest) return rest;
    pieces = pieces.subspan(1);
  }
  return {};
}

}  // namespace weft::net
