#include <weft/net/grpc/client.hpp>

#include <weft/core/detail/require.hpp>
#include "net/src/grpc/outgoing_call.hpp"

namespace weft::grpc {

client::client(const std::vector<std::string>& addresses, client_options options) {
  weft::detail::require_fiber("making a grpc::client");
  balancer_ = std::make_unique<detail::balancer>(addresses, std::move(options));
}

client::~client() = default;

result<std::string> client::call_with_bytes(std::string_view path,
                                            const result<std::string>& request,
                                            const call_options& options) {
  if (options.received != nullptr) *options.received = {};
  if (!request) return request;
  detail::outgoing_call call(*balancer_);
  if (const auto begun = call.begin(path, &*request, options); !begun) return begun.error();
  result<std::string> reply = detail::only_message([&] { return call.read(); });
  if (options.received != nullptr) *options.received = call.received();
  return reply;
}

result<client_call> client::begin(std::string_view path, const std::string* only_request,
                                  const call_options& options) {
  auto call = std::make_unique<detail::outgoing_call>(*balancer_);
  if (const auto begun = call->begin(path, only_request, options); !begun) return begun.error();
  return client_call(std::move(call));
}

client_call::client_call(std::unique_ptr<detail::outgoing_call> begun) noexcept
    : call_(std::move(begun)) {}
client_call::client_call(client_call&& other) noexcept = default;
client_call& client_call::operator=(client_call&& other) noexcept = default;
client_call::~client_call() = default;

void client_call::finish_writing() {
  call_->finish_writing();
}

void client_call::cancel() noexcept {
  call_->cancel();
}

result<metadata> client_call::headers() {
  if (const auto heard = call_->await_headers(); !heard) return heard.error();
  return call_->received().headers;
}

metadata client_call::trailers() const {
  return call_->received().trailers;
}

next<std::string> client_call::read_bytes() {
  return call_->read();
}

result<std::string> client_call::read_only_message() {
  return detail::only_message([this] { return call_->read(); });
}

result<void> client_call::write_bytes(result<std::string> message) {
  if (message) return call_->write(*message);
  call_->cancel();  // The server must not take a stream with a gap for complete.
  return message.error();
}

}  // namespace weft::grpc
