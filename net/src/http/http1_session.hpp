// One HTTP/1.1 connection's requests and responses.
#pragma once

#include "net/src/http/reset_watch.hpp"
#include "net/src/http/responder.hpp"
#include "net/src/http/streamed_body.hpp"

#include <optional>
#include <string>

namespace weft::http::detail {

class http1_session final : private responder {
 public:
  explicit http1_session(const client_context& context)
      : responder(context), client_(context.client), watch_(client_.socket()) {}

  /// Answers requests in order, until the connection should be closed. The first head has taken
  /// `time_used` already.
  void run(duration time_used);

 private:
  result<void> flush() override;
  net::connection& switch_to(std::string_view protocol) override;
  [[nodiscard]] bool has_lost_client() noexcept override;

  // These return false if the connection is to be closed.
  bool answer_one(duration time_for_head);
  bool finish();
  bool abandon();
  bool flush_unless_pipelined();
  bool flush_output();

  void refuse(const refusal& refused, time_point start);
  void discard_the_rest();

  void begin_head();
  [[nodiscard]] bool may_keep_alive();
  [[nodiscard]] bool is_chunked() const noexcept {
    return answer_.is_streaming && asked_.is_http11 && !answer_.length;
  }
  void write_head();
  void write_body();

  net::connection& client_;
  reset_watch watch_;
  streamed_body* request_body_ = nullptr;  // if the route streams it
  std::string head_;
};

}  // namespace weft::http::detail
