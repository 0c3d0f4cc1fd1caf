// One request of a client, and its response. It gets a connection, and tries again where that is
// safe.
#pragma once

#include "net/src/http/client/http1_attempt.hpp"
#include "net/src/http/client/http2_attempt.hpp"

#include <optional>

namespace weft::http::detail {

class exchange : public exchange_parts {
 public:
  explicit exchange(connection_pool& pool, client_request asked) noexcept
      : exchange_parts{std::move(asked)}, pool_(pool) {}
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange() { end(); }

  /// Sends `request` to `where`, and reads the head of the final response.
  result<void> begin(std::uint64_t most_bytes);

  body_piece read_body();
  [[nodiscard]] bool is_ready() { return current_ == nullptr || current_->is_ready(); }

  /// Gives up the connection. After that, `request` and `where` may be changed for another `begin`.
  void end() noexcept;

  bool is_http2 = false;

 private:
  [[nodiscard]] bool may_repeat_after_close(std::error_code error) const noexcept;
  void end_attempt() noexcept;

  connection_pool& pool_;
  std::optional<connection_pool::lease> lease_;
  std::optional<http1_attempt> http1_;
  std::optional<http2_attempt> http2_;
  attempt* current_ = nullptr;  // one of those two
  std::error_code failure_;
};

}  // namespace weft::http::detail
