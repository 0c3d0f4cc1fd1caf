#include "net/src/grpc/fields.hpp"

#include "net/src/http/text.hpp"

#include <fmt/core.h>
#include <boost/beast/core/detail/base64.hpp>

#include <array>
#include <stdexcept>

namespace weft::grpc {
namespace detail {
namespace {

namespace base64 = boost::beast::detail::base64;
namespace syntax = http::detail;

constexpr syntax::character_class in_names("-_.");

struct time_unit {
  char letter;
  duration length;
};

constexpr std::array<time_unit, 6> time_units{{{'n', std::chrono::nanoseconds(1)},
                                               {'u', std::chrono::microseconds(1)},
                                               {'m', std::chrono::milliseconds(1)},
                                               {'S', std::chrono::seconds(1)},
                                               {'M', std::chrono::minutes(1)},
                                               {'H', std::chrono::hours(1)}}};

constexpr std::int64_t most_time_units = 99'999'999;

/// Other clients refuse trailers beyond 8 KiB, and would then lose the code too.
constexpr std::size_t longest_message_text = 4096;

bool is_binary(std::string_view name) noexcept {
  return name.size() >= 4 && syntax::same_ignoring_case(name.substr(name.size() - 4), "-bin");
}

bool is_reserved(std::string_view name) noexcept {
  if (syntax::same_ignoring_case(name.substr(0, 5), "grpc-"))
    return !syntax::is_one_of(name, {"grpc-status-details-bin", "grpc-trace-bin", "grpc-tags-bin"});
  return syntax::is_framing(name) ||
         syntax::is_one_of(name, {"content-type", "te", "host", "date", "keep-alive",
                                  "proxy-connection", "upgrade"});
}

bool is_printable(char each) noexcept {
  return each >= ' ' && each <= '~';
}

std::string escaped_message(std::string_view message) {
  std::string text;
  for (std::size_t at = 0; at < message.size(); ++at) {
    const auto byte = static_cast<unsigned char>(message[at]);
    // It is cut between two characters of UTF-8, if it has such.
    if (text.size() >= longest_message_text + ((byte & 0xc0) == 0x80 ? 9 : 0)) return text + "...";
    const bool is_outer_blank = byte == ' ' && (at == 0 || at + 1 == message.size());
    if (is_printable(message[at]) && byte != '%' && !is_outer_blank) {
      text += message[at];
    } else {
      text += fmt::format("%{:02X}", byte);
    }
  }
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  bytes.resize(base64::decode(bytes.data(), text.data(), text.size()).first);
  return bytes;
}

}  // namespace

bool is_grpc(std::optional<std::string_view> type) noexcept {
  if (!type || !type->starts_with(content_type)) return false;
  const std::string_view rest = type->substr(content_type.size());
  return rest.empty() || rest.starts_with('+') || rest.starts_with(';');
}

std::string_view service_in(std::string_view path) {
  std::string_view rest = path;
  const bool has_root = syntax::cut(rest, '/').empty();
  const std::string_view service = syntax::cut(rest, '/');
  if (has_root && !service.empty() && !rest.empty() && in_names.has_all_of(service) &&
      in_names.has_all_of(rest))
    return service;
  throw std::invalid_argument(
      fmt::format("a gRPC method's path is like /package.Service/Method, not \"{}\"", path));
}

std::string timeout_text(duration left) {
  for (const auto [letter, length] : time_units) {
    const std::int64_t count = (std::max(left, duration(1)) - duration(1)) / length + 1;
    if (count <= most_time_units) return fmt::format("{}{}", count, letter);
  }
  return fmt::format("{}H", most_time_units);
}

std::optional<duration> timeout_in(std::string_view text) noexcept {
  if (text.empty()) return std::nullopt;
  const auto count = syntax::whole_number<std::int64_t>(text.substr(0, text.size() - 1));
  const auto* const unit = std::ranges::find(time_units, text.back(), &time_unit::letter);
  if (!count || *count < 0 || unit == time_units.end()) return std::nullopt;
  return *count < duration::max() / unit->length ? *count * unit->length : duration::max();
}

void add_status(const status& ended, std::vector<http::field>& trailers) {
  trailers.push_back({"grpc-status", std::to_string(static_cast<int>(ended.code))});
  if (!ended.message.empty()) trailers.push_back({"grpc-message", escaped_message(ended.message)});
}

std::optional<status> status_in(const http::detail::field_list& trailers) {
  const std::optional<std::string_view> text = trailers.first("grpc-status");
  if (!text) return std::nullopt;
  const auto number = syntax::whole_number<unsigned>(*text);
  const bool is_known = number && *number <= static_cast<unsigned>(code::unauthenticated);
  return status(is_known ? static_cast<code>(*number) : code::unknown,
                syntax::decoded(trailers.first("grpc-message").value_or("")));
}

code code_for_http(int http_status) noexcept {
  switch (http_status) {
    case 400:
      return code::internal;
    case 401:
      return code::unauthenticated;
    case 403:
      return code::permission_denied;
    case 404:
      return code::unimplemented;
    case 429:
    case 502:
    case 503:
    case 504:
      return code::unavailable;
    default:
      return code::unknown;
  }
}

int http_status_for(code ended) noexcept {
  switch (ended) {
    case code::ok:
      return 200;
    case code::unknown:
    case code::deadline_exceeded:
    case code::unimplemented:
    case code::internal:
    case code::unavailable:
    case code::data_loss:
      return 500;
    default:
      return 400;
  }
}

http::field as_field(std::string_view name, std::string_view value) {
  if (name.empty() || !in_names.has_all_of(name))
    throw std::invalid_argument("the name of metadata has only letters, digits and \"-_.\"");
  if (is_reserved(name))
    throw std::invalid_argument(fmt::format("the metadata {} is set by gRPC itself", name));
  if (is_binary(name)) {
    std::string text(base64::encoded_size(value.size()), '\0');
    base64::encode(text.data(), value.data(), value.size());
    text.erase(text.find_last_not_of('=') + 1);
    return {std::string(name), std::move(text)};
  }
  if (!std::ranges::all_of(value, is_printable)) {
    throw std::invalid_argument(fmt::format(
        "the metadata {} is not printable ASCII: give it a name that ends in -bin", name));
  }
  return {std::string(name), std::string(syntax::trimmed(value))};
}

metadata metadata_in(std::span<const http::field> fields) {
  metadata found;
  for (const http::field& each : fields) {
    if (is_reserved(each.name)) continue;
    if (!is_binary(each.name)) {
      found.entries.push_back(each);
      continue;
    }
    // A proxy may have joined several values with commas.
    std::string_view rest = each.value;
    do {
      found.entries.push_back({each.name, from_base64(syntax::trimmed(syntax::cut(rest, ',')))});
    } while (!rest.empty());
  }
  return found;
}

}  // namespace detail

std::optional<std::string_view> metadata::get(std::string_view name) const noexcept {
  for (const http::field& each : entries) {
    if (http::detail::same_ignoring_case(each.name, name)) return each.value;
  }
  return std::nullopt;
}

}  // namespace weft::grpc
