// Collects the fields of a head that is about to be sent. It copies no text.
#pragma once

#include "net/src/http/h2/codec.hpp"
#include "net/src/http/text.hpp"

#include <boost/container/small_vector.hpp>

namespace weft::http::detail::h2 {

class head_fields {
 public:
  void add(std::string_view name, std::string_view value) { fields_.push_back({name, value}); }

  /// This is for users' headers. HTTP/2 forbids blanks around a value, and the headers that concern
  /// an HTTP/1.1 connection.
  void add_if_allowed(std::string_view name, std::string_view value) {
    value = trimmed(value);
    if (is_one_of(name, {"Keep-Alive", "Proxy-Connection", "Upgrade"})) return;
    if (!same_ignoring_case(name, "TE") || value == "trailers") add(name, value);
  }

  [[nodiscard]] std::span<const header_view> all() const noexcept {
    return {fields_.data(), fields_.size()};
  }

 private:
  boost::container::small_vector<header_view, 16> fields_;
};

}  // namespace weft::http::detail::h2
