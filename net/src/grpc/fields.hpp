// How gRPC spells deadlines, statuses and metadata in HTTP/2's fields.
#pragma once

#include <weft/core/time.hpp>
#include <weft/net/grpc/metadata.hpp>
#include <weft/net/grpc/status.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::grpc::detail {

inline constexpr std::string_view content_type = "application/grpc";

/// Whether it is that type, with or without a suffix such as "+proto".
bool is_grpc(std::optional<std::string_view> type) noexcept;

/// The service's name in "/SERVICE/METHOD". Throws `std::invalid_argument` for any other form.
std::string_view service_in(std::string_view path);

/// The value of grpc-timeout. It is rounded up, so the server never gives up before the client.
std::string timeout_text(duration left);
std::optional<duration> timeout_in(std::string_view text) noexcept;

void add_status(const status& ended, std::vector<http::field>& trailers);
std::optional<status> status_in(const http::detail::field_list& trailers);

/// The two directions between gRPC's codes and HTTP's statuses.
code code_for_http(int http_status) noexcept;
int http_status_for(code ended) noexcept;

/// Throws `std::invalid_argument` for bad metadata, and for a name that gRPC itself uses.
http::field as_field(std::string_view name, std::string_view value);

/// Leaves out the fields that gRPC itself uses.
metadata metadata_in(std::span<const http::field> fields);

}  // namespace weft::grpc::detail
