// One try at a request over HTTP/2.
//
// A request with a source is sent by a fiber of its own, the uploader. Until that is joined, the
// reader looks only at the two atomics. If the source fails, the uploader resets the stream, which
// ends the reader's wait and keeps the server from taking the body for complete.
#pragma once

#include <weft/core/event.hpp>
#include <weft/core/spawn.hpp>
#include "net/src/http/client/attempt.hpp"
#include "net/src/http/h2/client_link.hpp"

#include <atomic>
#include <exception>

namespace weft::http::detail {

class http2_attempt final : public attempt {
 public:
  http2_attempt(exchange_parts& parts, std::shared_ptr<h2::client_link> link,
                const client_options& options) noexcept
      : parts_(parts), link_(std::move(link)), patience_(options.silence_timeout) {}
  http2_attempt(const http2_attempt&) = delete;
  http2_attempt& operator=(const http2_attempt&) = delete;

  /// Resets the stream, unless it has ended.
  ~http2_attempt();

  result<void> begin(std::uint64_t most_bytes) override;
  [[nodiscard]] bool was_unheard() noexcept override;
  body_piece read_body() override;
  [[nodiscard]] bool is_ready() override;

 private:
  void open();
  void upload() noexcept;
  std::error_code send_body();
  std::error_code send_from_source();
  [[nodiscard]] bool awaits_upload() noexcept;
  std::error_code cause_of(std::error_code error);

  template <class F>
  auto patiently(const F& read);

  exchange_parts& parts_;
  std::shared_ptr<h2::client_link> link_;
  std::shared_ptr<h2::stream> stream_;
  duration patience_;
  std::uint64_t bytes_allowed_ = 0;
  bool has_heard_ = false;

  std::error_code upload_failure_;
  std::exception_ptr source_exception_;
  std::atomic<time_point> upload_ended_{};
  std::atomic<bool> upload_was_given_up_{false};
  event upload_is_over_;
  task<> uploader_;
};

}  // namespace weft::http::detail
