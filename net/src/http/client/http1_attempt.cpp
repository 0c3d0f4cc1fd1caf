#include "net/src/http/client/http1_attempt.hpp"

#include <weft/core/cancellation.hpp>
#include "net/src/interruption.hpp"

namespace weft::http::detail {
namespace {

/// This much fits in any socket's buffer, so sending it never depends on the server's reading.
constexpr std::size_t short_request = std::size_t{8} << 10;

constexpr int most_interim_responses = 16;

}  // namespace

/// Runs `read` with the limit on silence, which counts from the end of the upload.
template <class F>
auto http1_attempt::patiently(const F& read) {
  for (time_point deadline = deadline_after(patience_);;) {
    auto outcome = with_deadline(deadline, [&] { return reader_.attempt(read); });
    if (outcome.error() != std::errc::timed_out || reader_.failure() || !check_cancelled())
      return outcome;
    deadline = deadline_after(patience_, std::min(upload_ended_.load(), now()));
    if (deadline <= now()) return outcome;
  }
}

result<void> http1_attempt::begin(std::uint64_t most_bytes) {
  request_head_ = head_of(parts_.request, parts_.where);
  result<void> answered = send();
  if (answered) answered = read_head(most_bytes);
  return answered ? answered : cause_of(answered.error());
}

bool http1_attempt::was_unheard() noexcept {
  return !has_heard_ && lease_.peer().buffered().empty();
}

result<void> http1_attempt::send() {
  if (parts_.request.body_source || parts_.request.body.size() > short_request) {
    upload_ended_.store(never);
    uploader_ = spawn({.name = "sending a request"}, [this] { upload(); });
    return {};
  }
  sent_ = send_request(lease_.peer(), request_head_, parts_.request, patience_);
  // A server that has refused this client may have said why before it closed.
  if (sent_.error == std::errc::timed_out || !check_cancelled())
    return sent_.error ? sent_.error : check_cancelled();
  return {};
}

void http1_attempt::upload() noexcept {
  try {
    sent_ = send_request(lease_.peer(), request_head_, parts_.request, patience_);
  } catch (...) {
    source_exception_ = std::current_exception();
    sent_ = {make_error_code(errc::incomplete), true};
  }
  upload_ended_.store(now());
  if (sent_.is_of_source || sent_.error == std::errc::timed_out ||
      (sent_.error && !check_cancelled())) {
    upload_was_given_up_.store(true);
    lease_.peer().socket().reset();
  }
  upload_is_over_.set();
}

/// If the reader has failed only because the uploader gave up, this returns or throws why it did.
std::error_code http1_attempt::cause_of(std::error_code error) {
  if (!upload_was_given_up_.load()) return error;
  uploader_ = {};
  if (source_exception_) std::rethrow_exception(std::exchange(source_exception_, nullptr));
  return sent_.error;
}

result<void> http1_attempt::read_head(std::uint64_t most_bytes) {
  for (int interim = 0; interim <= most_interim_responses; ++interim) {
    const result<int> status = patiently([&] {
      const std::string_view text = reader_.read_head();
      has_heard_ = true;
      parsed_head& head = parts_.head = parse_response_head(text, parts_.headers);
      if (head.status < 100 || head.status > 599 || head.status == 101) throw refusal{};
      if (head.status < 200) return head.status;
      const bool has_body =
          parts_.request.method != "HEAD" && head.status != 204 && head.status != 304;
      if (has_body && !head.length && !head.is_chunked) head.keeps_alive = false;
      reader_.begin_body(has_body ? head : parsed_head{}, most_bytes);
      return head.status;
    });
    if (!status || *status >= 200) return status.error();
  }
  return make_error_code(errc::malformed);
}

/// A server that says yes may still be reading. If its answer is no, the rest is not wanted.
bool http1_attempt::awaits_upload() noexcept {
  return reader_.has_ended() && parts_.head.status < 300 && uploader_.joinable() &&
         !upload_is_over_.is_set();
}

bool http1_attempt::is_ready() {
  return reader_.is_ready() && !awaits_upload();
}

body_piece http1_attempt::read_body() {
  body_piece piece = patiently([this] { return reader_.read_body(); });
  if (piece ? piece->has_value() : net::detail::is_interruption(piece.error())) return piece;

  if (awaits_upload()) {
    if (const auto waited = upload_is_over_.wait(); !waited) return waited.error();
  }
  const std::error_code failure =
      !piece || parts_.head.status < 300 ? cause_of(piece.error()) : std::error_code();
  return failure ? body_piece(failure) : body_piece(std::nullopt);
}

http1_attempt::~http1_attempt() {
  if (uploader_.joinable()) uploader_ = {};
  if (!has_heard_ || !reader_.is_ready() || !reader_.has_ended() || sent_.error) return;
  if (parts_.head.keeps_alive && lease_.peer().buffered().empty()) {
    lease_.give_back();
  } else {
    static_cast<void>(lease_.peer().close());
  }
}

}  // namespace weft::http::detail
