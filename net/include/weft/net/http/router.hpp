// Picks a handler by method and path.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/net/http/request.hpp>
#include <weft/net/http/response.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::grpc {
class server;
}  // namespace weft::grpc

namespace weft::http {

/// Makes a route's handler begin as soon as the head has arrived, and take the body with
/// `request::read_body`.
struct streamed {
  /// It takes the place of `limits::body_bytes`.
  std::uint64_t body_bytes = std::uint64_t{1} << 30;
};

/// A pattern is a path in which `{name}` matches one segment that is not empty, and a last
/// `{name...}` matches the rest. The first route that matches wins. HEAD falls back to GET. Other
/// requests get 404, or 405 if only the method is wrong. Add all routes before serving.
class router {
 public:
  using handler = std::function<void(const request&, response&)>;

  /// Runs the rest: the later wrappers, and then the route's handler or the 404 or 405.
  using next_step = weft::detail::function_ref<void()>;
  using wrapper = std::function<void(request&, response&, next_step)>;

  /// Throws `std::invalid_argument` for a method that is not a word in capitals, and for a pattern
  /// that is not well-formed. The method "*" stands for every method.
  router& add(std::string_view method, std::string_view pattern, handler handle);
  router& add(std::string_view method, std::string_view pattern, streamed body, handler handle);

  router& get(std::string_view pattern, handler handle) {
    return add("GET", pattern, std::move(handle));
  }
  router& post(std::string_view pattern, handler handle) {
    return add("POST", pattern, std::move(handle));
  }

  /// Puts `around` around every request, after its route has been found. The first that is added is
  /// the outermost.
  router& wrap(wrapper around);

  void operator()(request& incoming, response& reply) const;

 private:
  friend class detail::responder;
  friend class grpc::server;

  struct segment {
    enum class kind : unsigned char { literal, one, rest } matches;
    std::string text;
  };

  struct route {
    std::string method;
    std::string text;
    std::vector<segment> pattern{};
    handler handle;
    std::optional<streamed> body{};
    detail::route_meter* meter = nullptr;
  };

  /// Requests whose Content-Type begins so, and which match no route, go to `handle`.
  void fall_back(std::string_view content_type, streamed body, handler handle);

  static bool match(const route& candidate, request& incoming);
  [[nodiscard]] const route* find(std::string_view method, request& incoming) const;
  [[nodiscard]] std::optional<streamed> streaming_for(request& incoming) const;
  void run_from(std::size_t step, const route* found, request& incoming, response& reply) const;
  void refuse(request& incoming, response& reply) const;

  std::vector<route> routes_;
  std::vector<wrapper> wrappers_;
  std::optional<route> fallback_;
  std::string fallback_type_;
  bool streams_any_ = false;
};

}  // namespace weft::http
