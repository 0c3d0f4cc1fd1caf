#include <weft/net/http/client.hpp>

#include <weft/core/detail/require.hpp>
#include "net/src/http/client/exchange.hpp"
#include "net/src/http/text.hpp"

#include <limits>
#include <stdexcept>

namespace weft::http {
namespace {

bool becomes_get(int status, std::string_view method) noexcept {
  return status == 303 ? method != "HEAD" : status < 303 && method == "POST";
}

/// Where the response redirects to, if it does and the request can be made again.
std::optional<std::string> redirect_in(const detail::exchange& answered) {
  const int status = answered.head.status;
  const auto location = answered.headers.first("Location");
  if (!location || status < 301 || status > 308 || (status > 303 && status < 307))
    return std::nullopt;
  if (answered.request.body_source && !becomes_get(status, answered.request.method))
    return std::nullopt;
  return std::string(*location);
}

result<void> redirect(detail::exchange& answered, const std::string& location) {
  auto next = answered.where.resolve(location);
  if (!next) return next.error();
  if (answered.where.is_secure && !next->is_secure) return make_error_code(errc::insecure_redirect);
  answered.end();

  client_request& request = answered.request;
  if (becomes_get(answered.head.status, request.method)) {
    request = {.headers = std::move(request.headers)};
    std::erase_if(request.headers, [](const field& each) {
      return detail::is_one_of(each.name, {"Content-Type", "Content-Encoding", "Expect"});
    });
  }
  if (next->origin() != answered.where.origin()) {
    // Any other header may be a secret that was meant for the first server alone.
    std::erase_if(request.headers, [](const field& each) {
      return !detail::is_one_of(each.name,
                                {"Accept", "Accept-Encoding", "Accept-Language", "Content-Type",
                                 "Content-Encoding", "Range", "User-Agent"});
    });
  }
  answered.where = std::move(*next);
  return {};
}

}  // namespace

client::client(client_options options) {
  weft::detail::require_fiber("making an http::client");
  pool_ = std::make_unique<detail::connection_pool>(std::move(options));
}

client::~client() = default;

result<std::unique_ptr<detail::exchange>> client::begin(client_request request,
                                                        std::uint64_t most_bytes) {
  weft::detail::require_fiber("an http::client's request");
  auto where = url::parse(request.url);
  if (!where) return where.error();
  const unsigned most_redirects = request.redirects;
  auto made = std::make_unique<detail::exchange>(*pool_, std::move(request));
  made->where = std::move(*where);
  for (unsigned followed = 0;; ++followed) {
    if (const auto begun = made->begin(most_bytes); !begun) return begun.error();
    const auto location = most_redirects > 0 ? redirect_in(*made) : std::nullopt;
    if (!location) return made;
    if (followed == most_redirects) return make_error_code(errc::too_many_redirects);
    if (const auto turned = redirect(*made, *location); !turned) return turned.error();
  }
}

result<client_response> client::open(client_request request) {
  auto begun = begin(std::move(request), std::numeric_limits<std::uint64_t>::max());
  if (!begun) return begun.error();
  return client_response(std::move(*begun));
}

result<client_response> client::fetch(client_request request) {
  auto begun = begin(std::move(request), pool_->options.body_bytes);
  if (!begun) return begun.error();
  client_response answer(std::move(*begun));
  for (std::string& body = answer.body_.emplace();;) {
    const body_piece piece = answer.exchange_->read_body();
    if (!piece) return piece.error();
    const std::optional<std::string_view> bytes = *piece;
    if (!bytes) return answer;
    body += *bytes;
  }
}

result<client_response> client::get(std::string url) {
  return fetch({.url = std::move(url)});
}

result<client_response> client::post(std::string url, std::string body, std::string content_type) {
  return fetch({.method = "POST",
                .url = std::move(url),
                .headers = {{"Content-Type", std::move(content_type)}},
                .body = std::move(body)});
}

client_response::client_response(std::unique_ptr<detail::exchange> begun) noexcept
    : exchange_(std::move(begun)) {}
client_response::client_response(client_response&& other) noexcept = default;
client_response& client_response::operator=(client_response&& other) noexcept = default;
client_response::~client_response() = default;

int client_response::status() const noexcept {
  return exchange_->head.status;
}

bool client_response::is_http2() const noexcept {
  return exchange_->is_http2;
}

const url& client_response::url() const noexcept {
  return exchange_->where;
}

std::optional<std::string_view> client_response::header(std::string_view name) const noexcept {
  return exchange_->headers.first(name);
}

std::span<const field> client_response::headers() const noexcept {
  return exchange_->headers.all();
}

std::optional<std::uint64_t> client_response::content_length() const noexcept {
  return exchange_->head.length;
}

const std::string& client_response::body() const {
  if (!body_) throw std::logic_error("a response from open() streams its body: call read_body()");
  return *body_;
}

body_piece client_response::read_body() {
  weft::detail::require_fiber("client_response::read_body()");
  if (!body_) return exchange_->read_body();
  if (std::exchange(has_given_body_, true) || body_->empty()) return std::nullopt;
  return std::string_view(*body_);
}

bool client_response::is_ready() {
  return exchange_->is_ready();
}

}  // namespace weft::http
