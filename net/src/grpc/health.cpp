#include "net/src/grpc/health.hpp"

#include <weft/core/select.hpp>
#include <weft/net/endings.hpp>
#include "reactor/src/observe/service_state.hpp"

#include <mutex>

namespace weft::grpc::detail {
namespace {

using weft::detail::service_state;

// The two messages have one field each, so they are spelled out here and need no protobuf.
constexpr std::uint64_t service_field = 1 << 3 | 2;
constexpr char status_field = 1 << 3;

std::optional<std::uint64_t> take_varint(std::string_view& bytes) noexcept {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

/// The size of the value that follows `tag`. It takes a length, or a whole number, off `bytes`.
std::optional<std::uint64_t> take_size(std::uint64_t tag, std::string_view& bytes) noexcept {
  switch (tag & 7) {
    case 0:
      return take_varint(bytes) ? std::optional<std::uint64_t>(0) : std::nullopt;
    case 1:
      return 8;
    case 2:
      return take_varint(bytes);
    case 5:
      return 4;
    default:
      return std::nullopt;
  }
}

result<std::string> service_asked_for(std::string_view request) {
  // A watch keeps its request for as long as it lasts.
  constexpr std::size_t longest_request = 4096;
  if (request.size() > longest_request)
    return status(code::invalid_argument, "no service has so long a name");
  std::string service;
  while (!request.empty()) {
    const std::optional<std::uint64_t> tag = take_varint(request);
    const std::optional<std::uint64_t> size = tag ? take_size(*tag, request) : std::nullopt;
    if (!size || *size > request.size())
      return status(code::internal, "the request is not a HealthCheckRequest");
    if (tag == service_field) service = request.substr(0, *size);
    request.remove_prefix(*size);
  }
  return service;
}

}  // namespace

void health_board::serve(const std::shared_ptr<health_board>& board, server& methods) {
  methods.unary(
      method<>{"/grpc.health.v1.Health/Check"},
      [board](const std::string& request, server_call& /*call*/) { return board->check(request); });
  methods.server_streaming(method<>{"/grpc.health.v1.Health/Watch"},
                           [board](const std::string& request, server_stream<>& call) {
                             return board->watch(request, call);
                           });
}

void health_board::add(std::string_view service) {
  const std::lock_guard held(lock_);
  is_serving_.emplace(service, true);
}

void health_board::set(std::string_view service, bool is_serving) {
  std::shared_ptr<event> other = std::make_shared<event>();
  {
    const std::lock_guard held(lock_);
    is_serving_.insert_or_assign(std::string(service), is_serving);
    changed_.swap(other);
  }
  other->set();
}

health_board::reading health_board::read(const std::string& service) {
  const bool is_ready = !net::draining() && weft::detail::own_service("a health check").present() ==
                                                service_state::phase::ready;
  const std::lock_guard held(lock_);
  const auto found = is_serving_.find(service);
  if (found == is_serving_.end()) return {verdict::unknown_service, changed_};
  const bool is_serving = is_ready && found->second && is_serving_.begin()->second;
  return {is_serving ? verdict::serving : verdict::not_serving, changed_};
}

result<std::string> health_board::check(const std::string& request) {
  const result<std::string> service = service_asked_for(request);
  if (!service) return service.error();
  const verdict found = read(*service).found;
  if (found == verdict::unknown_service) return status(code::not_found, "there is no such service");
  return std::string{status_field, static_cast<char>(found)};
}

result<void> health_board::watch(const std::string& request, server_stream<>& call) {
  const result<std::string> service = service_asked_for(request);
  if (!service) return service.error();
  for (std::optional<verdict> told;;) {
    const bool is_last = net::draining();
    const std::shared_ptr<event> readiness =
        weft::detail::own_service("a health watch").next_change();
    const auto [found, next_change] = read(*service);
    if (std::exchange(told, found) != found)
      call.write({status_field, static_cast<char>(found)}).value();
    if (is_last) return status(code::unavailable, "the server is stopping");
    select(on_event(*readiness, [] {}), on_event(*next_change, [] {}), net::on_drain([] {}))
        .value();
  }
}

}  // namespace weft::grpc::detail
