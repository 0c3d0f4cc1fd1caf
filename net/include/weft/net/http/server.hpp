// A server for HTTP/1.1 and HTTP/2, on `net::serve`.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/net/http/limits.hpp>
#include <weft/net/http/request.hpp>
#include <weft/net/http/response.hpp>
#include <weft/net/http/router.hpp>
#include <weft/net/serve.hpp>

#include <concepts>
#include <type_traits>

namespace weft::http {

/// A `router`, or any function of this shape. It runs in the connection's fiber, or with HTTP/2 in
/// one of the request's own, and may suspend. An exception from it is reported, and answered with
/// 500.
class request_handler {
 public:
  /// It borrows `handler`.
  template <std::invocable<request&, response&> F>
    requires(!std::same_as<std::remove_cvref_t<F>, request_handler>)
  request_handler(F&& handler) noexcept
      : call_(handler) {  // NOLINT(bugprone-forwarding-reference-overload)
    if constexpr (std::derived_from<std::remove_cvref_t<F>, router>) routes_ = &handler;
  }

  void operator()(request& incoming, response& reply) const { call_(incoming, reply); }

 private:
  friend class detail::responder;

  weft::detail::function_ref<void(request&, response&)> call_;
  const router* routes_ = nullptr;  // It knows which bodies are streamed.
};

/// Answers one connection's requests, in either version, and closes it. All such connections with
/// the same `total_body_bytes` share that total.
void serve_connection(net::connection& client, request_handler handler, const limits& bounds = {});

/// Runs `net::serve`, and handles each connection as `serve_connection` does.
void serve(net::entrance door, const net::serve_options& options, request_handler handler,
           const limits& bounds = {});

inline void serve(std::string_view local, mobility handlers, request_handler handler) {
  serve(net::listen(local), {.mobility = handlers}, handler);
}

}  // namespace weft::http
