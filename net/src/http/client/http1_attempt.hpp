// One try at a request over HTTP/1.1.
//
// A short request is sent before the response is read. Any other is sent by a fiber of its own, the
// uploader, since a server may answer before it has read everything. Until the uploader is joined,
// the reader looks only at the two atomics. If the body's source fails, the uploader resets the
// connection, which ends the reader's wait and keeps the server from taking the body for complete.
#pragma once

#include <weft/core/event.hpp>
#include <weft/core/spawn.hpp>
#include "net/src/http/client/attempt.hpp"
#include "net/src/http/client/connection_pool.hpp"
#include "net/src/http/client/request_writer.hpp"
#include "net/src/http/message_reader.hpp"

#include <atomic>
#include <exception>

namespace weft::http::detail {

class http1_attempt final : public attempt {
 public:
  http1_attempt(exchange_parts& parts, connection_pool::lease& lease,
                const client_options& options) noexcept
      : parts_(parts),
        lease_(lease),
        patience_(options.silence_timeout),
        reader_(lease.peer(), options.header_bytes) {}
  http1_attempt(const http1_attempt&) = delete;
  http1_attempt& operator=(const http1_attempt&) = delete;

  /// Gives the connection back, if it is fit for another request.
  ~http1_attempt();

  result<void> begin(std::uint64_t most_bytes) override;
  [[nodiscard]] bool was_unheard() noexcept override;
  body_piece read_body() override;
  [[nodiscard]] bool is_ready() override;

 private:
  result<void> send();
  void upload() noexcept;
  result<void> read_head(std::uint64_t most_bytes);
  [[nodiscard]] bool awaits_upload() noexcept;
  std::error_code cause_of(std::error_code error);

  template <class F>
  auto patiently(const F& read);

  exchange_parts& parts_;
  connection_pool::lease& lease_;
  duration patience_;
  std::string request_head_;
  message_reader reader_;
  bool has_heard_ = false;

  sending_outcome sent_;
  std::exception_ptr source_exception_;
  std::atomic<time_point> upload_ended_{};
  std::atomic<bool> upload_was_given_up_{false};
  event upload_is_over_;
  task<> uploader_;
};

}  // namespace weft::http::detail
