// Takes one HTTP message off a connection: its head as text, and its body piece by piece.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>
#include <weft/net/buffered_reader.hpp>
#include "net/src/http/body_decoder.hpp"
#include "net/src/http/refusal.hpp"

#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::http::detail {

/// Its members throw `refusal`, unless they say otherwise. Their views are valid until the next
/// read.
class message_reader {
 public:
  /// `header_bytes` bounds the head, and also the framing between two pieces of a chunked body.
  message_reader(net::buffered_reader& source, std::size_t header_bytes) noexcept
      : source_(source), header_bytes_(header_bytes) {}

  /// Limits the reads from now on to `time` in all, counted from their first wait.
  void allow(duration time) noexcept {
    allowed_ = time;
    deadline_ = never;
  }

  /// Returns the head, through its empty line.
  std::string_view read_head();

  void begin_body(const parsed_head& head, std::uint64_t most_bytes) {
    body_ = body_decoder(head, most_bytes, header_bytes_);
    is_in_body_ = true;
  }

  /// Returns nothing once the body has ended. A piece is never empty.
  std::optional<std::string_view> read_body();

  /// Runs `read`, and turns its refusal into an error. Unless that is the fiber's own deadline or
  /// cancellation, it is kept as `failure()`, and later calls fail with it too.
  template <class F>
  auto attempt(const F& read) -> result<decltype(read())> {
    if (failure_) return failure_->error;
    try {
      return read();
    } catch (const refusal& refused) {
      return note(refused);
    }
  }

  /// Whether `read_body` would not have to wait. It throws no refusal, and leaves views valid.
  [[nodiscard]] bool is_ready();

  [[nodiscard]] bool has_ended() const noexcept { return is_in_body_ && body_.has_ended(); }
  [[nodiscard]] const std::optional<refusal>& failure() const noexcept { return failure_; }
  void fail(refusal cause) noexcept { failure_ = std::move(cause); }

 private:
  std::error_code note(const refusal& refused);
  void read_more();
  bool pass_framing();

  net::buffered_reader& source_;
  std::size_t header_bytes_;
  duration allowed_ = duration::max();
  time_point deadline_ = never;
  std::size_t searched_ = 0;  // of the buffer, for the end of the head
  bool is_in_body_ = false;
  body_decoder body_{{}, 0, 0};
  std::optional<refusal> failure_;
};

}  // namespace weft::http::detail
