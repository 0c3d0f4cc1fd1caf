#include <weft/net/http/server.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/detail/wait.hpp>
#include <weft/net/shedder.hpp>
#include "net/src/http/request_parser.hpp"
#include "net/src/http/reset_watch.hpp"
#include "net/src/http/route_meter.hpp"
#include "net/src/http/streamed_body.hpp"
#include "net/src/http/unmetered.hpp"

#include <sys/socket.h>
#include <array>
#include <limits>
#include <optional>
#include <stdexcept>

namespace weft::http {
namespace detail {

/// One connection's requests and responses.
class session {
 public:
  session(net::connection& client, request_handler handler, const limits& bounds,
          body_budget* budget, bool metered)
      : client_(client),
        handler_(handler),
        bounds_(bounds),
        share_(budget, bounds),
        watch_(client.socket()),
        reply_(client, watch_, share_, bounds.write_timeout),
        metered_(metered) {
    request_.connection_ = &client;
    request_.share_ = &share_;
    if (bounds.shed_after > duration())
      reply_.shedder_ = &shedder_.emplace(client, bounds.shed_after);
    if (const auto peer = client.socket().peer_address()) request_.peer_ = *peer;
  }

  void run() {
    while (answer_one() && flush_unless_pipelined()) weft::detail::spend_budget();
    static_cast<void>(with_timeout(bounds_.write_timeout, [this] { return client_.close(); }));
  }

 private:
  /// False if the connection is to be closed.
  bool answer_one() {
    request_parser parser(client_, bounds_, request_);
    std::optional<streamed_body> stream;
    request_.meter_ = nullptr;
    request_.route_ = {};
    request_.has_given_body_ = false;
    request_.stream_ = reply_.request_body_ = nullptr;
    bool is_shed = false;
    try {
      if (!parser.read_head()) return false;
      if (shedder_) request_.arrived_ = reply_.request_arrived_ = shedder_->arrived();
      is_shed = shedder_ && shedder_->refuses();
      if (const auto body = streaming(is_shed)) {
        request_.stream_ = reply_.request_body_ =
            &stream.emplace(client_, bounds_, parser, body->body_bytes);
      } else {
        parser.read_whole_body(share_);
      }
    } catch (const refusal& refused) {
      drop_body();
      refuse(refused, now());
      return false;
    }

    reply_.begin(request_.is_http11(), is_head(), parser.head().keeps_alive);
    const time_point start = now();
    if (!shedder_) request_.arrived_ = start;
    if (is_shed) fail(503, "the server is overloaded");
    const bool whole = is_shed || handle();
    watch_.end();
    drop_body();
    if (const refusal* const refused = body_failure(); refused != nullptr && !reply_.streaming_) {
      refuse(*refused, start);
      return false;
    }
    // A client that leaves in the middle of a stream is no fault of the server.
    count(whole || !check_cancelled() ? reply_.status_ : 500, start);
    if (!whole || body_failure() != nullptr) return reply_.abandon();
    const bool goes_on = reply_.finish();
    if (!stream || stream->has_ended()) return goes_on;
    if (goes_on) return stream->skip_rest();
    discard_the_rest();
    return false;
  }

  /// The body of a request that is shed is not kept, just as one that a handler leaves unread.
  std::optional<streamed> streaming(bool is_shed) {
    if (is_shed) return streamed{std::numeric_limits<std::uint64_t>::max()};
    return handler_.routes_ != nullptr ? handler_.routes_->streaming_for(request_) : std::nullopt;
  }

  /// A client that is slow to take its response must not keep that memory.
  void drop_body() noexcept {
    constexpr std::size_t memory_kept = 4096;
    request_.body_.clear();
    if (request_.body_.capacity() > memory_kept) std::string().swap(request_.body_);
    if (share_.is_held()) share_.release();
  }

  void fail(int status, std::string_view cause) {
    reply_.fail(status, cause);
    if (status == 503) reply_.add_header("Retry-After", "1");
  }

  [[nodiscard]] const refusal* body_failure() const noexcept {
    if (request_.stream_ == nullptr) return nullptr;
    const std::optional<refusal>& found = request_.stream_->failure();
    return found ? &*found : nullptr;
  }

  void refuse(const refusal& refused, time_point start) {
    if (refused.status == refusal::unanswerable) return;
    reply_.begin(true, is_head(), false);
    fail(refused.status, refused.cause);
    count(refused.status, start);
    reply_.finish();
    if (refused.status != 408) discard_the_rest();
  }

  /// False if the handler failed after a part of its response had been sent.
  bool handle() {
    try {
      handler_(request_, reply_);
      if (reply_.aborted_ && !reply_.streaming_)
        throw std::logic_error("abort() before the head was sent: use fail()");
      // A handler that was cancelled in the middle of a stream has most likely not finished it.
      if (reply_.streaming_ && !check_cancelled()) reply_.abort();
      if (!is_cut_off()) reply_.check_length(true);
    } catch (...) {
      if (reply_.streaming_ && is_head()) return true;  // `flush` told it to stop
      if (!is_cut_off()) report_exception();
      if (reply_.streaming_) return false;
      reply_.aborted_ = false;
      reply_.fail(500, "the server could not answer this request");
    }
    return true;
  }

  void report_exception() const noexcept {
    std::array<char, 200> source{};  // It may be memory that is short.
    const char* const end =
        fmt::format_to_n(source.data(), source.size(), "an HTTP handler ({} {})", request_.method(),
                         request_.route())
            .out;
    const bool is_routed = !request_.route().empty();
    weft::detail::report_unobserved(
        is_routed ? std::string_view(source.data(), end) : "an HTTP handler",
        std::current_exception());
  }

  /// Whether the exchange has failed in a way that is not the handler's fault.
  [[nodiscard]] bool is_cut_off() const noexcept {
    if (body_failure() != nullptr) return true;
    return reply_.streaming_ && (reply_.cut_short_ || reply_.aborted_ || client_.write_error());
  }

  void count(int status, time_point start) const noexcept {
    if (metered_) route_meter::count(request_.meter_, status, now() - start);
  }

  /// Many clients read nothing until they have sent their whole request. If the connection closed
  /// before that, they would see a failed write and never the refusal.
  void discard_the_rest() {
    constexpr duration longest_pause = std::chrono::seconds(5);
    constexpr duration longest_in_all = std::chrono::seconds(30);
    const auto finish = [this] { return client_.stream().shutdown_write(); };
    if (!flush() || !with_timeout(bounds_.write_timeout, finish)) return;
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
  body_share share_;
  std::optional<net::shedder> shedder_;
  reset_watch watch_;
  request request_;
  response reply_;
  bool metered_;
};

void serve_unmetered(net::connection& client, request_handler handler, const limits& bounds) {
  session(client, handler, bounds, nullptr, false).run();
}

}  // namespace detail

void serve_connection(net::connection& client, request_handler handler, const limits& bounds) {
  weft::detail::require_fiber("http::serve_connection()");
  detail::session(client, handler, bounds, nullptr, true).run();
}

void serve(net::entrance door, const net::serve_options& options, request_handler handler,
           const limits& bounds) {
  // The kernel stamps packets only while some socket asks for that, and a connection's first
  // request comes before its own socket can.
  if (bounds.shed_after > duration())
    static_cast<void>(door.source.set_option(SOL_SOCKET, SO_TIMESTAMPNS, 1));
  detail::body_budget budget(bounds);
  net::serve(std::move(door), options, [&](net::connection& client) {
    detail::session(client, handler, bounds, &budget, true).run();
  });
}

}  // namespace weft::http
