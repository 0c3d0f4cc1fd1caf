#include "net/src/http/client/exchange.hpp"

#include "net/src/http/text.hpp"
#include "net/src/interruption.hpp"

namespace weft::http::detail {
namespace {

/// A busy server may end one HTTP/2 connection after another, just as the request sets out.
constexpr int most_refusals = 8;

}  // namespace

result<void> exchange::begin(std::uint64_t most_bytes) {
  if (const auto fit = check_request(request); !fit) return fit;
  connection_pool::lease& lease = lease_.emplace(pool_, where);
  bool may_reuse = true;
  for (int refusals = 0;;) {
    const result<bool> is_reused = lease.acquire(may_reuse);
    if (!is_reused) return is_reused.error();
    is_http2 = lease.shared() != nullptr;
    if (is_http2) {
      current_ = &http2_.emplace(*this, lease.shared(), pool_.options);
    } else {
      current_ = &http1_.emplace(*this, lease, pool_.options);
    }
    const result<void> answered = current_->begin(most_bytes);
    if (answered) return {};

    const bool is_unheard = current_->was_unheard();
    end_attempt();
    if (!is_unheard) return answered;
    if (answered.error() == errc::stream_refused && ++refusals <= most_refusals) continue;
    const bool is_stale = *is_reused && may_repeat_after_close(answered.error());
    if (!is_stale || !std::exchange(may_reuse, false)) return answered;
  }
}

/// A server may close an idle connection just as a request sets out. It may also have acted on it.
bool exchange::may_repeat_after_close(std::error_code error) const noexcept {
  const bool was_closed = error == errc::incomplete || error == tls::errc::truncated ||
                          error == std::errc::connection_reset || error == std::errc::broken_pipe;
  return was_closed && !request.body_source &&
         is_one_of(request.method, {"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"});
}

body_piece exchange::read_body() {
  if (failure_) return failure_;
  if (current_ == nullptr) return std::nullopt;
  failure_ = errc::incomplete;  // It stays if the request's source has thrown.
  body_piece piece = current_->read_body();
  const bool goes_on = piece ? piece->has_value() : net::detail::is_interruption(piece.error());
  failure_ = goes_on ? std::error_code() : piece.error();
  if (!goes_on) end();
  return piece;
}

void exchange::end_attempt() noexcept {
  current_ = nullptr;
  http1_.reset();
  http2_.reset();
}

void exchange::end() noexcept {
  end_attempt();
  lease_.reset();
}

}  // namespace weft::http::detail
