// gRPC methods, as routes of an HTTP server.
#pragma once

#include <weft/net/grpc/metadata.hpp>
#include <weft/net/grpc/method.hpp>
#include <weft/net/http/router.hpp>

#include <functional>
#include <memory>
#include <string>
#include <type_traits>

namespace weft::grpc {
namespace detail {
class health_board;
class served_call;
}  // namespace detail

/// A call, as its handler sees it. It is valid until the handler returns.
class server_call {
 public:
  explicit server_call(detail::served_call& served) noexcept : served_(served) {}

  /// The client's metadata.
  [[nodiscard]] metadata headers() const;
  [[nodiscard]] std::optional<std::string> header(std::string_view name) const;

  /// These throw `std::invalid_argument` for bad metadata, and for a name that gRPC itself uses.
  /// The first throws `std::logic_error` once a message or the headers have been sent.
  void add_header(std::string_view name, std::string_view value);
  void add_trailer(std::string_view name, std::string_view value);

  /// Sends the headers now, and not with the first message.
  result<void> send_headers();

  /// It is for `peer_address()`, `connection()` and what wrappers have set.
  [[nodiscard]] const http::request& request() const noexcept;

 protected:
  friend class server;

  next<std::string> read_bytes();
  result<void> write_bytes(result<std::string> message);

  /// Reads a request that is one message, and sends a reply that is.
  result<std::string> read_only_message();
  result<void> finish_with(result<std::string> message);

 private:
  detail::served_call& served_;
};

/// One fiber may read while another writes.
template <class Request = std::string, class Reply = Request>
class server_stream : public server_call {
 public:
  using server_call::server_call;

  next<Request> read() { return detail::decoded_next<Request>(read_bytes()); }

  /// Waits while the client is behind. After a failure, the message has not been sent.
  result<void> write(const Reply& message) { return write_bytes(detail::encoded(message)); }
};

struct server_options {
  /// A longer message from a client ends its call with `resource_exhausted`.
  std::size_t message_bytes = std::size_t{4} << 20;
};

/// Adds methods to a router, beside any other routes, and with them the standard health service.
/// Add all before serving. Handlers run on many cores at once, each under its call's deadline.
///
/// A handler that gives no reply returns `result<void>` or nothing. The others return the reply, or
/// a `result` of it. Adding throws `std::invalid_argument` for a bad path, or one that is taken.
class server {
 public:
  /// Throws `std::runtime_error` in a build without HTTP/2.
  explicit server(http::router& routes, const server_options& options = {});

  /// `handle(const Request&, server_call&)` gives the reply.
  template <class Request, class Reply, class F>
  server& unary(method<Request, Reply> which, F handle) {
    return add(which.path,
               [handle = std::move(handle)](detail::served_call& served) -> result<void> {
                 server_call call(served);
                 const result<Request> request = detail::decoded<Request>(call.read_only_message());
                 if (!request) return request.error();
                 return finish<Reply>(call, handle(*request, call));
               });
  }

  /// `handle(const Request&, server_stream&)` writes the replies.
  template <class Request, class Reply, class F>
  server& server_streaming(method<Request, Reply> which, F handle) {
    return add(which.path,
               [handle = std::move(handle)](detail::served_call& served) -> result<void> {
                 server_stream<Request, Reply> call(served);
                 const result<Request> request = detail::decoded<Request>(call.read_only_message());
                 if (!request) return request.error();
                 return outcome_of(handle, *request, call);
               });
  }

  /// `handle(server_stream&)` reads the requests, and gives the reply.
  template <class Request, class Reply, class F>
  server& client_streaming(method<Request, Reply> which, F handle) {
    return add(which.path, [handle = std::move(handle)](detail::served_call& served) {
      server_stream<Request, Reply> call(served);
      return finish<Reply>(call, handle(call));
    });
  }

  /// `handle(server_stream&)` reads and writes as it likes.
  template <class Request, class Reply, class F>
  server& bidirectional(method<Request, Reply> which, F handle) {
    return add(which.path, [handle = std::move(handle)](detail::served_call& served) {
      server_stream<Request, Reply> call(served);
      return outcome_of(handle, call);
    });
  }

  /// Sets what the health service says of "package.Service", or of "" for the whole server. No
  /// service is serving while the program is not ready. Any fiber may call it, at any time.
  void set_serving(std::string_view service, bool is_serving) const;

 private:
  using handler = std::function<result<void>(detail::served_call&)>;

  server& add(std::string_view path, handler handle);

  template <class Reply>
  static result<void> finish(server_call& call, const result<Reply>& reply) {
    if (!reply) return reply.error() ? reply.error() : status(code::internal, "there is no reply");
    return call.finish_with(detail::encoded(*reply));
  }

  template <class F, class... Args>
  static result<void> outcome_of(const F& handle, Args&... args) {
    if constexpr (std::is_void_v<std::invoke_result_t<const F&, Args&...>>) {
      handle(args...);
      return {};
    } else {
      return handle(args...);
    }
  }

  http::router& routes_;
  server_options options_;
  std::shared_ptr<detail::health_board> health_;
  std::vector<std::string> paths_;
};

}  // namespace weft::grpc
