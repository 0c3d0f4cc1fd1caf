#include <weft/net/http/server.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/detail/wait.hpp>
#include "net/src/http/request_parser.hpp"
#include "net/src/http/route_meter.hpp"
#include "net/src/http/unmetered.hpp"

namespace weft::http {
namespace detail {

/// One connection's requests and responses.
class session {
 public:
  session(net::connection& client, request_handler handler, const limits& bounds, bool metered)
      : client_(client),
        handler_(handler),
        bounds_(bounds),
        reply_(client, bounds.write_timeout),
        metered_(metered) {}

  void run() {
    while (answer_one() && flush_unless_pipelined()) weft::detail::spend_budget();
    static_cast<void>(with_timeout(bounds_.write_timeout, [this] { return client_.close(); }));
  }

 private:
  /// False if the connection is to be closed.
  bool answer_one() {
    request_.meter_ = nullptr;
    try {
      const next_request next = read_request(client_, bounds_, request_);
      if (next == next_request::none) return false;
      reply_.begin(request_.is_http11(), is_head(), next == next_request::keep_alive);
    } catch (const refusal& refused) {
      reply_.begin(true, is_head(), false);
      reply_.fail(refused.status, refused.cause);
      count(refused.status, now());
      reply_.finish();
      if (refused.status != 408) discard_the_rest();
      return false;
    }

    const time_point start = now();
    const bool whole = handle();
    count(whole ? reply_.status_ : 500, start);
    return whole ? reply_.finish() : reply_.abandon();
  }

  /// False if the handler failed after a part of its response had been sent.
  bool handle() {
    try {
      handler_(request_, reply_);
    } catch (...) {
      if (reply_.streaming_ && is_head()) return true;  // `flush` told it to stop
      weft::detail::report_unobserved("an HTTP handler", std::current_exception());
      if (reply_.streaming_) return false;
      reply_.fail(500, "the server could not answer this request");
    }
    return true;
  }

  void count(int status, time_point start) const noexcept {
    if (metered_) route_meter::count(request_.meter_, status, now() - start);
  }

  /// Many clients read nothing until they have sent their whole request. If the connection closed
  /// before that, they would see a failed write and never the refusal.
  void discard_the_rest() {
    constexpr duration longest_pause = std::chrono::seconds(5);
    constexpr duration longest_in_all = std::chrono::seconds(30);
    if (!flush() || !client_.socket().shutdown_write()) return;
    with_timeout(longest_in_all, [&] {
      do {
        client_.consume(client_.buffered().size());
      } while (with_timeout(longest_pause, [this] { return client_.fill(); }));
    });
  }

  /// The next read would flush too, but under the deadline for idleness.
  bool flush_unless_pipelined() {
    if (client_.buffered().empty()) return flush();
    client_.between_requests();
    return !client_.write_error();
  }

  bool flush() {
    return with_timeout(bounds_.write_timeout, [this] { return client_.flush().has_value(); });
  }

  [[nodiscard]] bool is_head() const noexcept { return request_.method() == "HEAD"; }

  net::connection& client_;
  request_handler handler_;
  const limits& bounds_;
  request request_;
  response reply_;
  bool metered_;
};

void serve_unmetered(net::connection& client, request_handler handler, const limits& bounds) {
  session(client, handler, bounds, false).run();
}

}  // namespace detail

void serve_connection(net::connection& client, request_handler handler, const limits& bounds) {
  weft::detail::require_fiber("http::serve_connection()");
  detail::session(client, handler, bounds, true).run();
}

}  // namespace weft::http
