// One try at sending a client's request and reading its response, in either version of HTTP.
#pragma once

#include <weft/net/http/client.hpp>
#include "net/src/http/head_parser.hpp"

namespace weft::http::detail {

struct exchange_parts {
  client_request request;
  url where{};
  parsed_head head{};
  field_list headers{};
};

class attempt {
 public:
  /// Sends the request, and reads the head of the final response.
  virtual result<void> begin(std::uint64_t most_bytes) = 0;

  /// After `begin` has failed: whether the server has shown no sign of the request.
  [[nodiscard]] virtual bool was_unheard() noexcept = 0;

  /// It is not called again after the end, or after a failure that is not the caller's own
  /// interruption.
  virtual body_piece read_body() = 0;
  [[nodiscard]] virtual bool is_ready() = 0;

 protected:
  ~attempt() = default;
};

}  // namespace weft::http::detail
