// The headers and trailers of a gRPC call.
#pragma once

#include <weft/net/http/field.hpp>

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

namespace weft::grpc {

/// A name has letters, digits and "-_.", in any letter case. If it ends in "-bin", its value may
/// hold any bytes, and travels in base64. Any other value is printable ASCII.
struct metadata {
  metadata() noexcept = default;
  metadata(std::initializer_list<http::field> given) : entries(given) {}

  /// The first value of that name.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const noexcept;

  std::vector<http::field> entries;
};

}  // namespace weft::grpc
