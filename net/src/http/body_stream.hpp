// The body of a request that its handler reads itself, in either version of HTTP.
#pragma once

#include <weft/net/http/request.hpp>
#include "net/src/http/refusal.hpp"

#include <optional>

namespace weft::http::detail {

class body_stream {
 public:
  virtual body_piece read() = 0;

  /// Only the reader may call this, or any fiber once the handler has returned.
  [[nodiscard]] virtual const std::optional<refusal>& failure() const noexcept = 0;

 protected:
  ~body_stream() = default;
};

}  // namespace weft::http::detail
