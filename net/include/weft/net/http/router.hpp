// Picks a handler by method and path.
#pragma once

#include <weft/net/http/request.hpp>
#include <weft/net/http/response.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::http {

/// A pattern is a path in which `{name}` matches one segment that is not empty, and a last
/// `{name...}` matches the rest. The first route that matches wins. HEAD falls back to GET. Other
/// requests get 404, or 405 if only the method is wrong. Add all routes before serving.
class router {
 public:
  using handler = std::function<void(const request&, response&)>;

  /// Throws `std::invalid_argument` for a method that is not a word in capitals, and for a pattern
  /// that is not well-formed.
  router& add(std::string_view method, std::string_view pattern, handler handle);

  router& get(std::string_view pattern, handler handle) {
    return add("GET", pattern, std::move(handle));
  }
  router& post(std::string_view pattern, handler handle) {
    return add("POST", pattern, std::move(handle));
  }

  void operator()(request& incoming, response& reply) const;

 private:
  struct segment {
    enum class kind : unsigned char { literal, one, rest } matches;
    std::string text;
  };

  struct route {
    std::string method;
    std::vector<segment> pattern;
    handler handle;
    detail::route_meter* meter = nullptr;
  };

  static bool match(const route& candidate, request& incoming);
  [[nodiscard]] const route* find(std::string_view method, request& incoming) const;

  std::vector<route> routes_;
};

}  // namespace weft::http
