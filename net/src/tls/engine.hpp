// One connection's OpenSSL object, which reads from memory and writes to memory.
//
// No member suspends, and each reads OpenSSL's error queue before it returns. So a fiber may move
// to another thread between any two calls.
//
// A reading fiber and a writing one may call at the same time, from two cores. `lock_` guards all
// fields. Reading can make output too, such as an alert. That waits in `outgoing_` for the writer's
// next call, so records leave in the order in which they were made.
#pragma once

#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/result.hpp>
#include <weft/net/tls/session.hpp>
#include "net/src/tls/openssl.hpp"

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace weft::tls::detail {

class engine {
 public:
  explicit engine(SSL_CTX& context);
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine() = default;

  /// It is for setting up, before the handshake.
  [[nodiscard]] SSL* ssl() const noexcept { return ssl_.get(); }

  [[nodiscard]] static engine& of(SSL* ssl) noexcept {
    return *static_cast<engine*>(SSL_get_app_data(ssl));
  }

  /// Takes bytes that have come from the peer.
  void feed(std::string_view ciphertext) noexcept;

  /// Whether `decrypt` has anything to work on or to report.
  [[nodiscard]] bool has_input() const noexcept;

  /// Whether a part of a record has arrived, and the rest has not.
  [[nodiscard]] bool is_within_record() const noexcept;

  /// Goes on as far as the input allows, and returns whether the handshake is done.
  result<bool> shake_hands() noexcept;

  /// Returns 0 if it needs more input.
  result<std::size_t> decrypt(std::span<char> into) noexcept;

  /// These append all that is due to go to the peer to `output`.
  result<void> encrypt(std::string_view plaintext, std::string& output) noexcept;
  void say_goodbye(std::string& output) noexcept;
  void take_output(std::string& output) noexcept;

  [[nodiscard]] session describe() const;

  /// A client is told here of each session that it could resume. It runs under the lock.
  std::function<void(SSL_SESSION*)> session_arrived;

  /// A server chooses from these by ALPN. They are as `protocol_list` gives them.
  std::string protocols;

 private:
  class call;

  static const BIO_METHOD* memory_method();
  [[nodiscard]] bool has_undecrypted() const noexcept;
  void note_failure(int status) noexcept;
  bool append(std::string& text, std::string_view more) noexcept;
  void move_output(std::string& output) noexcept;

  mutable weft::detail::spin_lock lock_;
  owned_ssl ssl_;
  std::string incoming_;
  std::size_t taken_ = 0;  // of `incoming_`
  std::string outgoing_;
  std::error_code failure_;
  bool peer_has_finished_ = false;
  bool has_finished_ = false;
};

}  // namespace weft::tls::detail
