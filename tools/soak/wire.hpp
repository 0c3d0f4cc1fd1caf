// A client's connection over loopback. It uses plain system calls, so that it shares no fault with
// the servers. Every failure is an exception.
#pragma once

#include <weft/reactor/descriptor.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::soak {

class wire {
 public:
  /// A send or a receive that makes no progress for `patience` counts as a hang. A `narrow`
  /// connection has small buffers, so that the server's writes soon have to wait.
  wire(std::uint16_t port, std::chrono::seconds patience, bool narrow);

  void send(std::string_view bytes);

  /// Returns the next line without its CR LF.
  std::string read_line();
  std::string read(std::size_t count);

  /// Returns the bytes that have arrived and have not been read. The view is valid until the next
  /// call that reads or receives.
  [[nodiscard]] std::string_view unread() const noexcept { return received_; }

  /// Waits for more bytes. Throws if the stream ends instead.
  void receive_more();

  /// Shuts down the sending side, and checks that the server then closes its own without sending
  /// anything more.
  void finish();

  /// Makes the destructor reset the connection instead of closing it in order.
  void abort();

 private:
  void await(short event, const char* what);

  /// Waits for bytes and stores them. Returns false at the end of the stream.
  bool receive();

  descriptor socket_;
  std::chrono::seconds patience_;
  std::string received_;
};

/// Throws unless `holds` is true, with a message that quotes `answer` and `expected`.
void expect_answer(bool holds, std::string_view answer, std::string_view expected);

}  // namespace weft::soak
