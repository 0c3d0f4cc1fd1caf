// TLS as a layer of a connection. It does all the waiting, and the engine does all the
// cryptography.
#pragma once

#include <weft/core/time.hpp>
#include <weft/net/connection.hpp>
#include "net/src/tls/engine.hpp"

#include <memory>
#include <string>

namespace weft::tls::detail {

class secure_layer final : public net::layer {
 public:
  explicit secure_layer(SSL_CTX& context) : cipher(context) {}

  result<std::size_t> receive(std::span<char> buffer, read_hints hints) noexcept override;
  result<std::size_t> send(std::string_view bytes) noexcept override;
  result<std::size_t> send_pieces(std::span<const std::string_view> pieces) noexcept override;
  result<std::size_t> send_without_waiting(std::string_view bytes) noexcept override;
  result<void> shutdown_write() noexcept override;
  [[nodiscard]] bool has_input() const noexcept override;

  engine cipher;

 private:
  result<void> encrypt(std::string_view bytes) noexcept;

  /// Returns how much plaintext has left, which is 0 if it may not wait and some ciphertext is
  /// left.
  result<std::size_t> send_encrypted(bool may_wait) noexcept;

  // This is the reader's.
  bool has_emptied_below_ = false;

  // These are the writer's. A write that is interrupted leaves them to the next, which is given the
  // same bytes, and so need not encrypt them again.
  std::string sending_;
  std::size_t sent_ = 0;
  std::size_t plaintext_in_flight_ = 0;
};

/// Makes the handshake through the connection's buffers, and then adds the layer. After a failure
/// it closes the connection.
result<void> shake_hands(net::connection& peer, std::unique_ptr<secure_layer> made,
                         duration timeout);

}  // namespace weft::tls::detail
