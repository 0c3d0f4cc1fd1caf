// Writing to a peer that may be slow, but must not stop.
#pragma once

#include <weft/core/cancellation.hpp>
#include <weft/net/buffered_writer.hpp>

#include <string_view>

namespace weft::http::detail {

/// The peer gets `patience` for each 64 KiB. A failure stays in the writer.
inline void write_patiently(net::buffered_writer& peer, std::string_view bytes, duration patience) {
  constexpr std::size_t piece_size = net::buffered_writer::flush_threshold;
  if (peer.unsent() + bytes.size() < piece_size) {
    peer.write(bytes);
    return;
  }
  for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
    with_timeout(patience, [&] { peer.write(bytes.substr(at, piece_size)); });
  }
}

/// `bytes` must not be empty, since an empty chunk ends the body.
inline void write_chunk(net::buffered_writer& peer, std::string_view bytes, duration patience) {
  write_patiently(peer, fmt::format("{:x}\r\n", bytes.size()), patience);
  write_patiently(peer, bytes, patience);
  write_patiently(peer, "\r\n", patience);
}

inline constexpr std::string_view last_chunk = "0\r\n\r\n";

inline result<void> flush_patiently(net::buffered_writer& peer, duration patience) {
  return with_timeout(patience, [&] { return peer.flush(); });
}

}  // namespace weft::http::detail
