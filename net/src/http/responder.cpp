#include "net/src/http/responder.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include "net/src/http/route_meter.hpp"

#include <array>
#include <limits>
#include <stdexcept>

namespace weft::http::detail {

client_context::client_context(net::connection& connection, request_handler handle,
                               const limits& chosen, body_budget* shared_budget,
                               bool counts_requests)
    : client(connection),
      handler(handle),
      bounds(chosen),
      budget(shared_budget),
      is_metered(counts_requests) {
  if (bounds.shed_after > duration()) shedder.emplace(client, bounds.shed_after);
  if (const auto found = client.socket().peer_address()) peer = *found;
}

responder::responder(const client_context& context)
    : context_(context), share_(context.budget, context.bounds) {
  asked_.connection = &context.client;
  asked_.share = &share_;
  asked_.peer = context.peer;
}

void responder::begin_request() noexcept {
  asked_.meter = nullptr;
  asked_.route = {};
  asked_.has_given_body = false;
  asked_.stream = nullptr;
}

void responder::begin_response(bool keeps_alive) noexcept {
  answer_.headers.clear();
  answer_.body.clear();
  answer_ = {.headers = std::move(answer_.headers),
             .body = std::move(answer_.body),
             .length = {},
             .is_head_only = asked_.method == "HEAD",
             .keeps_alive = keeps_alive};
}

bool responder::is_late() const noexcept {
  return context_.shedder && context_.shedder->refuses(asked_.arrived);
}

bool responder::shed_if_late() {
  if (!is_late()) return false;
  shed();
  return true;
}

void responder::shed() {
  fail(503, "the server is overloaded");
}

void responder::fail(int status, std::string_view cause) {
  reply_.fail(status, cause);
  if (status == 503) reply_.add_header("Retry-After", "1");
}

std::optional<streamed> responder::streaming(bool is_shed) {
  if (is_shed) return streamed{std::numeric_limits<std::uint64_t>::max()};
  const router* const routes = context_.handler.routes_;
  return routes != nullptr ? routes->streaming_for(request_) : std::nullopt;
}

bool responder::handle() {
  try {
    context_.handler(request_, reply_);
    if (answer_.is_aborted && !answer_.is_streaming)
      throw std::logic_error("abort() before the head was sent: use fail()");
    // A handler that was cancelled in the middle of a stream has most likely not finished it.
    if (answer_.is_streaming && !check_cancelled()) reply_.abort();
    if (!is_cut_off()) answer_.check_length(true);
  } catch (...) {
    if (answer_.is_streaming && answer_.is_head_only) return true;  // `flush` told it to stop
    if (!is_cut_off()) report_exception();
    if (answer_.is_streaming) return false;
    answer_.is_aborted = false;
    reply_.fail(500, "the server could not answer this request");
  }
  return true;
}

void responder::report_exception() const noexcept {
  std::array<char, 200> source{};  // It may be memory that is short.
  const char* const end = fmt::format_to_n(source.data(), source.size(), "an HTTP handler ({} {})",
                                           asked_.method, asked_.route)
                              .out;
  weft::detail::report_unobserved(
      asked_.route.empty() ? "an HTTP handler" : std::string_view(source.data(), end),
      std::current_exception());
}

/// Whether the exchange has failed in a way that is not the handler's fault.
bool responder::is_cut_off() noexcept {
  if (body_failure() != nullptr) return true;
  return answer_.is_streaming && (answer_.is_cut_short || answer_.is_aborted || has_lost_client());
}

void responder::drop_body() noexcept {
  constexpr std::size_t memory_kept = 4096;
  asked_.body.clear();
  if (asked_.body.capacity() > memory_kept) std::string().swap(asked_.body);
  if (share_.is_held()) share_.release();
}

const refusal* responder::body_failure() const noexcept {
  if (asked_.stream == nullptr) return nullptr;
  const std::optional<refusal>& found = asked_.stream->failure();
  return found ? &*found : nullptr;
}

void responder::count(int status, duration taken) const noexcept {
  if (context_.is_metered) route_meter::count(asked_.meter, status, taken);
}

duration responder::patience() noexcept {
  const duration usual = context_.bounds.write_timeout;
  return share_.is_held() ? share_.patience(usual) : usual;
}

}  // namespace weft::http::detail
