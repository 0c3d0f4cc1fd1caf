// The server's side of WebSocket, as in RFC 6455.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>
#include <weft/net/http/errors.hpp>
#include <weft/net/http/request.hpp>
#include <weft/net/http/response.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::http {

struct websocket_options {
  /// A longer message, in however many fragments, ends the connection with the code 1009.
  std::size_t message_bytes = std::size_t{1} << 20;
  /// A client that has been silent for this long is pinged. After as long again, `receive` times
  /// out.
  duration ping_after = std::chrono::seconds(30);
  /// How long the client may take to accept each 64 KiB.
  duration write_timeout = std::chrono::seconds(30);
  /// The subprotocols, with the preferred one first.
  std::vector<std::string> protocols{};
  /// A browser sends its cookies whichever page asks. So only pages from the server's own host are
  /// let in, and those from these origins, such as "https://example.org". "*" stands for all.
  std::vector<std::string> origins{};
};

/// One fiber may receive while any number send, on any cores. Pings are answered only during
/// `receive`, so one fiber should always be there. It must be destroyed before the handler returns.
class websocket {
 public:
  struct message {
    std::string data;
    bool is_text = true;
  };

  struct closing {
    std::uint16_t code = 0;
    std::string reason{};
  };

  /// Answers the request, and takes its connection over. If the request is not a fit one, this sets
  /// the response's status to 400, 403 or 426, and returns nothing.
  static std::optional<websocket> accept(const request& incoming, response& reply,
                                         const websocket_options& options = {});

  websocket(websocket&& other) noexcept;
  websocket& operator=(websocket&& other) noexcept;

  /// Closes, if that has not been done, and waits up to a second for the client to agree.
  ~websocket();

  /// Waits for a whole message. It fails with `weft::errc::end_of_stream` once the client has
  /// closed in good order, or the server drains. After the caller's own timeout it can be tried
  /// again.
  result<message> receive();

  /// After `close`, these fail with `weft::errc::closed`. Text that is not UTF-8 is not sent, and
  /// fails with `std::errc::illegal_byte_sequence`.
  result<void> send_text(std::string_view text);
  result<void> send_binary(std::string_view bytes);
  result<void> send(const message& whole) {
    return whole.is_text ? send_text(whole.data) : send_binary(whole.data);
  }

  /// Tells the client that nothing more will come. Throws `std::invalid_argument` for a code that
  /// may not be sent, or a reason that is not UTF-8 of at most 123 bytes.
  result<void> close(std::uint16_t code = 1000, std::string_view reason = {});

  /// The subprotocol that was agreed on, if any.
  [[nodiscard]] const std::string& protocol() const noexcept;

  /// What the client said when it closed. Only the receiving fiber may ask.
  [[nodiscard]] const std::optional<closing>& closed_by_peer() const noexcept;

 private:
  class state;

  explicit websocket(std::unique_ptr<state> accepted) noexcept;

  std::unique_ptr<state> state_;
};

}  // namespace weft::http
