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
  /// A step that makes no progress for `patience` is a hang. `narrow`: with small buffers, so that
  /// the server's writes soon have to wait.
  wire(std::uint16_t port, std::chrono::seconds patience, bool narrow);

  void send(std::string_view bytes);

  /// Without its CR LF.
  std::string read_line();
  std::string read(std::size_t count);

  /// Returns the bytes that have arrived and have not been read. The view is valid until the next
  /// call that reads or receives.
  [[nodiscard]] std::string_view unread() const noexcept { return received_; }

  /// Waits for more bytes. Throws if the stream ends instead.
  void receive_more();

  /// Finishes, and checks that the server then does too, with nothing more to say.
  void finish();

  /// Makes the close that is to come a reset.
  void abort();

 private:
  void await(short event, const char* what);

  /// False at the end of the stream.
  bool receive();

  descriptor socket_;
  std::chrono::seconds patience_;
  std::string received_;
};

/// Throws unless `holds`.
void expect_answer(bool holds, std::string_view answer, std::string_view expected);

}  // namespace weft::soak
