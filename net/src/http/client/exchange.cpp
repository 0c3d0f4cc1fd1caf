#include "net/src/http/client/exchange.hpp"

#include <weft/core/cancellation.hpp>
#include "net/src/http/text.hpp"
#include "net/src/interruption.hpp"

namespace weft::http::detail {
namespace {

/// This much fits in any socket's buffer, so sending it never depends on the server's reading.
constexpr std::size_t short_request = std::size_t{8} << 10;

constexpr int most_interim_responses = 16;

}  // namespace

/// Runs `read` with the limit on silence, which counts from the end of the upload.
template <class F>
auto exchange::patiently(const F& read) {
  const duration patience = pool_.options.silence_timeout;
  for (time_point deadline = deadline_after(patience);;) {
    auto outcome = with_deadline(deadline, [&] { return reader().attempt(read); });
    if (outcome.error() != std::errc::timed_out || reader().failure() || !check_cancelled())
      return outcome;
    deadline = deadline_after(patience, std::min(upload_ended_.load(), now()));
    if (deadline <= now()) return outcome;
  }
}

result<void> exchange::begin(std::uint64_t most_bytes) {
  auto text = head_of(request, where);
  if (!text) return text.error();
  request_head_ = std::move(*text);
  lease_.emplace(pool_, where);
  for (bool may_reuse = true;; may_reuse = false) {
    const result<bool> is_reused = lease().acquire(may_reuse);
    if (!is_reused) return is_reused.error();
    const result<void> answered = try_once(most_bytes);
    if (answered) return {};
    const std::error_code error = cause_of(answered.error());
    uploader_ = {};
    const bool is_stale = *is_reused && may_retry(error);
    reader_.reset();
    if (!is_stale) return error;
  }
}

/// A server may close an idle connection just as a request sets out. It may also have acted on it.
bool exchange::may_retry(std::error_code error) noexcept {
  const bool was_closed = error == errc::incomplete || error == tls::errc::truncated ||
                          error == std::errc::connection_reset || error == std::errc::broken_pipe;
  return was_closed && !has_heard_ && lease().peer().buffered().empty() && !request.body_source &&
         is_one_of(request.method, {"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"});
}

result<void> exchange::try_once(std::uint64_t most_bytes) {
  reader_.emplace(lease().peer(), pool_.options.header_bytes);
  has_heard_ = false;
  upload_was_given_up_.store(false);
  if (request.body_source || request.body.size() > short_request) {
    upload_ended_.store(never);
    upload_is_over_.reset();
    uploader_ = spawn({.name = "sending a request"}, [this] { upload(); });
  } else {
    sent_ = send_request(lease().peer(), request_head_, request, pool_.options.silence_timeout);
    // A server that has refused this client may have said why before it closed.
    if (sent_.error == std::errc::timed_out || !check_cancelled())
      return sent_.error ? sent_.error : check_cancelled();
  }
  return read_head(most_bytes);
}

void exchange::upload() noexcept {
  try {
    sent_ = send_request(lease().peer(), request_head_, request, pool_.options.silence_timeout);
  } catch (...) {
    source_exception_ = std::current_exception();
    sent_ = {make_error_code(errc::incomplete), true};
  }
  upload_ended_.store(now());
  if (sent_.is_of_source || sent_.error == std::errc::timed_out ||
      (sent_.error && !check_cancelled())) {
    upload_was_given_up_.store(true);
    lease().peer().socket().reset();
  }
  upload_is_over_.set();
}

/// If the reader has failed only because the uploader gave up, this returns or throws why it did.
std::error_code exchange::cause_of(std::error_code error) {
  if (!upload_was_given_up_.load()) return error;
  uploader_ = {};
  if (source_exception_) std::rethrow_exception(std::exchange(source_exception_, nullptr));
  return sent_.error;
}

result<void> exchange::read_head(std::uint64_t most_bytes) {
  for (int interim = 0; interim <= most_interim_responses; ++interim) {
    const result<int> status = patiently([&] {
      const std::string_view text = reader().read_head();
      has_heard_ = true;
      head = parse_response_head(text, headers);
      if (head.status < 100 || head.status > 599 || head.status == 101) throw refusal{};
      if (head.status < 200) return head.status;
      const bool has_body = request.method != "HEAD" && head.status != 204 && head.status != 304;
      if (has_body && !head.length && !head.is_chunked) head.keeps_alive = false;
      reader().begin_body(has_body ? head : parsed_head{}, most_bytes);
      return head.status;
    });
    if (!status || *status >= 200) return status.error();
  }
  return make_error_code(errc::malformed);
}

/// A server that says yes may still be reading. If its answer is no, the rest is not wanted.
bool exchange::awaits_upload() noexcept {
  return reader().has_ended() && head.status < 300 && uploader_.joinable() &&
         !upload_is_over_.is_set();
}

bool exchange::is_ready() {
  return !reader_ || (reader().is_ready() && !awaits_upload());
}

body_piece exchange::read_body() {
  if (failure_) return failure_;
  if (!reader_) return std::nullopt;
  body_piece piece = patiently([this] { return reader().read_body(); });
  if (piece ? piece->has_value() : net::detail::is_interruption(piece.error())) return piece;

  if (awaits_upload()) {
    if (const auto waited = upload_is_over_.wait(); !waited) return waited.error();
  }
  failure_ = piece ? std::error_code() : piece.error();
  if (failure_ || head.status < 300) {
    const std::error_code of_reading =
        std::exchange(failure_, errc::incomplete);  // It stays if this throws.
    failure_ = cause_of(of_reading);
  }
  end();
  return failure_ ? body_piece(failure_) : body_piece(std::nullopt);
}

void exchange::end() noexcept {
  if (uploader_.joinable()) uploader_ = {};
  if (reader_ && reader().is_ready() && reader().has_ended() && !sent_.error) {
    if (head.keeps_alive && lease().peer().buffered().empty()) {
      lease().give_back();
    } else {
      static_cast<void>(lease().peer().close());
    }
  }
  reader_.reset();
  lease_.reset();
}

}  // namespace weft::http::detail
