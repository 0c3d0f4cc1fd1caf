// Reads one HTTP/1.1 request off a connection.
#pragma once

#include <weft/net/connection.hpp>
#include <weft/net/http/limits.hpp>
#include <weft/net/http/request.hpp>
#include "net/src/http/body_budget.hpp"
#include "net/src/http/message_reader.hpp"

namespace weft::http::detail {

inline constexpr std::string_view continue_response = "HTTP/1.1 100 Continue\r\n\r\n";

/// Its members throw `refusal` for a bad request.
class request_parser {
 public:
  request_parser(net::connection& client, const limits& bounds, request_parts& into) noexcept;

  /// False if the client has left or been idle for too long, or the server is draining.
  /// The head may take `allowed` from its first byte.
  bool read_head(duration allowed);

  /// A long body leaves `share` holding room for it.
  void read_whole_body(body_share& share);

  [[nodiscard]] const parsed_head& head() const noexcept { return head_; }
  [[nodiscard]] bool expects_continue() const noexcept { return expects_continue_; }
  [[nodiscard]] message_reader& reader() noexcept { return reader_; }

 private:
  bool await_first_byte();
  void make_room(body_share& share, std::size_t size);
  std::optional<std::string_view> read_piece(body_share& share);

  net::connection& client_;
  const limits& bounds_;
  request_parts& into_;
  message_reader reader_;
  parsed_head head_;
  bool expects_continue_ = false;
};

}  // namespace weft::http::detail
