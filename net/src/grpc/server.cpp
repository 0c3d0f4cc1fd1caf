#include <weft/net/grpc/server.hpp>

#include <weft/net/http/version.hpp>
#include "net/src/grpc/fields.hpp"
#include "net/src/grpc/health.hpp"
#include "net/src/grpc/served_call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace weft::grpc {
namespace {

/// It is each message that has a limit, and not the stream.
constexpr http::streamed endless_body{std::numeric_limits<std::uint64_t>::max()};

void refuse_unknown_method(const http::request& request, http::response& reply) {
  detail::served_call::answer(request, reply, 0, [&](detail::served_call& /*call*/) {
    return status(code::unimplemented, fmt::format("there is no method {}", request.path()));
  });
}

}  // namespace

server::server(http::router& routes, const server_options& options)
    : routes_(routes), options_(options), health_(std::make_shared<detail::health_board>()) {
  if (!http::http2_available())
    throw std::runtime_error("this build of weft has no gRPC: build it with -Dhttp2=enabled");
  if (routes.fallback_) throw std::invalid_argument("a router can have only one grpc::server");
  routes.fall_back(detail::content_type, endless_body, refuse_unknown_method);
  detail::health_board::serve(health_, *this);
}

server& server::add(std::string_view path, handler handle) {
  health_->add(detail::service_in(path));
  if (std::ranges::find(paths_, path) != paths_.end())
    throw std::invalid_argument(fmt::format("the method {} has a handler already", path));
  paths_.emplace_back(path);
  routes_.add("POST", path, endless_body,
              [most = options_.message_bytes, handle = std::move(handle)](
                  const http::request& request, http::response& reply) {
                detail::served_call::answer(request, reply, most, handle);
              });
  return *this;
}

void server::set_serving(std::string_view service, bool is_serving) const {
  health_->set(service, is_serving);
}

}  // namespace weft::grpc
