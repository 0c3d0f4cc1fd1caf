// The body of an HTTP/1.1 request that its handler reads itself.
//
// One fiber may read it while another writes the response, so the connection is split meanwhile.
// The two meet in two places. Either may send "100 Continue", which `interim_` guards. And the
// writer asks whether the body has ended, which orders no other memory.
#pragma once

#include <weft/core/mutex.hpp>
#include "net/src/http/body_stream.hpp"
#include "net/src/http/request_parser.hpp"

#include <atomic>

namespace weft::http::detail {

class streamed_body final : public body_stream {
 public:
  /// Throws `refusal` if the declared length is over `most_bytes`.
  streamed_body(net::connection& client, const limits& bounds, request_parser& parser,
                std::uint64_t most_bytes);
  streamed_body(const streamed_body&) = delete;
  streamed_body& operator=(const streamed_body&) = delete;
  ~streamed_body() { client_.rejoin(); }

  body_piece read() override;

  /// The writer calls this before it writes the response's head. `wants_rest` says that the handler
  /// may still read. It returns whether another request can follow on the connection.
  bool response_begins(bool wants_rest);

  /// Drops what the handler has not read, and returns whether that worked.
  bool skip_rest();

  [[nodiscard]] const std::optional<refusal>& failure() const noexcept override {
    return reader_.failure();
  }

  [[nodiscard]] bool has_ended() const noexcept {
    return has_ended_.load(std::memory_order_relaxed);
  }

 private:
  result<void> ask_for_body();

  net::connection& client_;
  const limits& bounds_;
  message_reader& reader_;
  bool is_short_;
  bool expects_continue_;
  bool has_asked_ = false;  // This is the reader's.
  mutex interim_;           // guards the next two
  bool is_continue_due_ = true;
  bool has_response_begun_ = false;
  std::atomic<bool> has_ended_{false};
};

}  // namespace weft::http::detail
