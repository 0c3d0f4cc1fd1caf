#include "net/src/http/streamed_body.hpp"

#include "net/src/http/patient_write.hpp"

#include <mutex>

namespace weft::http::detail {
namespace {

/// Reading this much of an unwanted body is cheaper than a new connection.
constexpr std::uint64_t most_skipped = std::uint64_t{256} << 10;

}  // namespace

streamed_body::streamed_body(net::connection& client, const limits& bounds, request_parser& parser,
                             std::uint64_t most_bytes)
    : client_(client),
      bounds_(bounds),
      reader_(parser.reader()),
      is_short_(parser.head().length.value_or(most_skipped + 1) <= most_skipped),
      expects_continue_(parser.expects_continue()) {
  reader_.allow(duration::max());
  reader_.begin_body(parser.head(), most_bytes);
  has_ended_.store(reader_.has_ended(), std::memory_order_relaxed);
  if (has_ended()) {
    expects_continue_ = false;
    return;
  }
  // The client may be waiting for earlier responses, and reads will no longer flush them.
  if (const auto flushed = flush_patiently(client, bounds.write_timeout); !flushed)
    throw refusal{.error = flushed.error()};
  client.split();
}

result<void> streamed_body::ask_for_body() {
  if (!expects_continue_ || has_asked_) return {};
  if (const auto locked = interim_.acquire(); !locked) return locked;
  const std::lock_guard held(interim_, std::adopt_lock);
  if (!has_response_begun_) {
    if (std::exchange(is_continue_due_, false)) client_.write(continue_response);
    if (const auto flushed = flush_patiently(client_, bounds_.write_timeout); !flushed)
      return flushed;
  }
  has_asked_ = true;
  return {};
}

body_piece streamed_body::read() {
  if (const auto asked = ask_for_body(); !asked) return asked.error();
  auto piece = with_timeout(bounds_.body_timeout, [this] {
    return reader_.attempt([this] { return reader_.read_body(); });
  });
  if (piece.error() == std::errc::timed_out && check_cancelled()) {
    reader_.fail({408, "the request's body took too long to arrive", piece.error()});
  }
  has_ended_.store(reader_.has_ended(), std::memory_order_relaxed);
  return piece;
}

bool streamed_body::response_begins(bool wants_rest) {
  if (expects_continue_) {
    const shield regardless;
    const std::lock_guard held(interim_);
    has_response_begun_ = true;
    if (std::exchange(is_continue_due_, false)) {
      // Without the word, the client may or may not send its body.
      if (!wants_rest) return has_ended();
      client_.write(continue_response);
    }
  }
  return is_short_ || has_ended();
}

bool streamed_body::skip_rest() {
  client_.rejoin();
  reader_.allow(bounds_.body_timeout);
  const auto skip = [this] {
    while (reader_.read_body()) {
    }
    return true;
  };
  return reader_.attempt(skip).has_value();
}

}  // namespace weft::http::detail
