// A gRPC client, which spreads its calls over the instances of one service.
#pragma once

#include <weft/core/time.hpp>
#include <weft/net/grpc/metadata.hpp>
#include <weft/net/grpc/method.hpp>
#include <weft/net/tls/client.hpp>

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace weft::grpc {
namespace detail {
class balancer;
class outgoing_call;
}  // namespace detail

struct client_options {
  /// If set, connections use TLS.
  std::optional<tls::client> tls{};
  /// The service's name, which is sent with each call and which its certificates must have. If this
  /// is empty, it is each address's own host.
  std::string authority{};

  /// A longer reply ends its call with `resource_exhausted`.
  std::size_t message_bytes = std::size_t{4} << 20;

  /// The time for finding an address, connecting, TLS and the server's first word.
  duration connect_timeout = std::chrono::seconds(10);
  /// An address that has failed rests for `first_backoff`, and each further time for 1.6 times as
  /// long, up to `longest_backoff`.
  duration first_backoff = std::chrono::milliseconds(100);
  duration longest_backoff = std::chrono::seconds(5);
  /// A server that owes an answer is pinged after this much silence, and its connection is given up
  /// after as much again.
  duration ping_after = std::chrono::seconds(10);
  duration idle_timeout = std::chrono::minutes(5);
};

/// What a server has sent beside its replies.
struct reply_metadata {
  metadata headers;
  metadata trailers;
};

struct call_options {
  grpc::metadata metadata{};
  /// While no address can be reached, the call waits, and does not fail with `unavailable`.
  bool wait_for_ready = false;
  /// If set, `client::call` fills it in, also after a failure.
  reply_metadata* received = nullptr;
};

/// The part of a `client_stream` that does not depend on the types of its messages.
class client_call {
 public:
  explicit client_call(std::unique_ptr<detail::outgoing_call> begun) noexcept;
  client_call(client_call&& other) noexcept;
  client_call& operator=(client_call&& other) noexcept;

  /// Cancels the call, unless it has ended.
  ~client_call();

  /// Tells the server that no more requests will come.
  void finish_writing();

  /// Any fiber may call this, while others read and write.
  void cancel() noexcept;

  /// These two are for the reader. The first waits for the headers. The second gives nothing until
  /// a read has found the end.
  result<metadata> headers();
  [[nodiscard]] metadata trailers() const;

 protected:
  friend class client;

  next<std::string> read_bytes();
  result<std::string> read_only_message();
  result<void> write_bytes(result<std::string> message);

 private:
  std::unique_ptr<detail::outgoing_call> call_;
};

/// One fiber may read while another writes. A read or a write that only the calling fiber's own
/// timeout has ended can be tried again. Destroy it before its client.
template <class Request = std::string, class Reply = Request>
class client_stream : public client_call {
 public:
  explicit client_stream(client_call begun) noexcept : client_call(std::move(begun)) {}

  /// Gives nothing once the call has ended well, and its status if it has not.
  next<Reply> read() { return detail::decoded_next<Reply>(read_bytes()); }

  /// Waits while the server is behind. If the call has ended, it fails with the call's status, or
  /// with `failed_precondition` if that is `ok`.
  result<void> write(const Request& message) { return write_bytes(detail::encoded(message)); }

  /// For a method with one reply: finishes writing, and waits for that reply and the status.
  result<Reply> finish() {
    finish_writing();
    return detail::decoded<Reply>(read_only_message());
  }
};

/// Make and destroy it in a fiber. In between, any fiber of that runtime may use it. A call has the
/// deadline that its fiber has when it begins, and the server is told of that.
class client {
 public:
  /// Each address is "HOST:PORT" or "unix:PATH". It connects only when calls are made. Throws
  /// `std::invalid_argument` for a bad address, and `std::runtime_error` in a build without HTTP/2.
  explicit client(const std::vector<std::string>& addresses, client_options options = {});
  client(std::initializer_list<std::string_view> addresses, client_options options = {})
      : client(std::vector<std::string>(addresses.begin(), addresses.end()), std::move(options)) {}
  client(const client&) = delete;
  client& operator=(const client&) = delete;
  ~client();

  /// Makes a unary call.
  template <class Request, class Reply>
  result<Reply> call(method<Request, Reply> which, const std::type_identity_t<Request>& request,
                     const call_options& options = {}) {
    return detail::decoded<Reply>(call_with_bytes(which.path, detail::encoded(request), options));
  }

  /// Begins a call that has one request, and a stream of replies.
  template <class Request, class Reply>
  result<client_stream<Request, Reply>> open_with(method<Request, Reply> which,
                                                  const std::type_identity_t<Request>& request,
                                                  const call_options& options = {}) {
    result<std::string> bytes = detail::encoded(request);
    if (!bytes) return bytes.error();
    return typed<Request, Reply>(begin(which.path, &*bytes, options));
  }

  /// Begins a call that has a stream of requests.
  template <class Request, class Reply>
  result<client_stream<Request, Reply>> open(method<Request, Reply> which,
                                             const call_options& options = {}) {
    return typed<Request, Reply>(begin(which.path, nullptr, options));
  }

 private:
  template <class Request, class Reply>
  static result<client_stream<Request, Reply>> typed(result<client_call> begun) {
    if (!begun) return begun.error();
    return client_stream<Request, Reply>(std::move(*begun));
  }

  result<std::string> call_with_bytes(std::string_view path, const result<std::string>& request,
                                      const call_options& options);
  result<client_call> begin(std::string_view path, const std::string* only_request,
                            const call_options& options);

  std::unique_ptr<detail::balancer> balancer_;
};

}  // namespace weft::grpc
