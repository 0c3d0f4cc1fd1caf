// The part of answering a request that is the same in HTTP/1.1 and HTTP/2: shedding, calling the
// handler, turning its faults into a status, and counting.
#pragma once

#include <weft/net/http/server.hpp>
#include <weft/net/shedder.hpp>
#include "net/src/http/body_budget.hpp"
#include "net/src/http/body_stream.hpp"

#include <optional>

namespace weft::http::detail {

/// What all requests of one connection have in common.
struct client_context {
  /// A null `shared_budget` is as for `body_share`.
  client_context(net::connection& connection, request_handler handle, const limits& chosen,
                 body_budget* shared_budget, bool counts_requests);

  net::connection& client;
  request_handler handler;
  const limits& bounds;
  body_budget* budget;
  bool is_metered;
  net::address peer;
  std::optional<net::shedder> shedder;
};

class responder {
 public:
  responder(const responder&) = delete;
  responder& operator=(const responder&) = delete;

  static responder& of(response& reply) noexcept { return reply.sender_; }

  // These do the work of `response::flush`, `take_over` and `shed_if_late`.
  virtual result<void> flush() = 0;
  virtual net::connection& switch_to(std::string_view protocol) = 0;
  bool shed_if_late();

 protected:
  explicit responder(const client_context& context);
  ~responder() = default;

  /// Whether nothing more can reach the client.
  [[nodiscard]] virtual bool has_lost_client() noexcept = 0;

  /// Forgets all that the last request of the connection has left.
  void begin_request() noexcept;
  void begin_response(bool keeps_alive) noexcept;

  /// Whether the request has waited for too long since `asked_.arrived`.
  [[nodiscard]] bool is_late() const noexcept;

  /// Empty if the body is to be read whole. That of a request which is shed is not kept, just as
  /// one that a handler leaves unread.
  std::optional<streamed> streaming(bool is_shed);

  /// False if the handler failed after a part of its response had been sent.
  bool handle();

  void shed();
  void fail(int status, std::string_view cause);

  /// A client that is slow to take its response must not keep that memory.
  void drop_body() noexcept;

  [[nodiscard]] const refusal* body_failure() const noexcept;
  void count(int status, duration taken) const noexcept;

  /// How long a write may wait for the client.
  [[nodiscard]] duration patience() noexcept;

  const client_context& context_;
  body_share share_;
  request request_;
  response reply_{*this};
  request_parts& asked_ = request_.parts_;
  response_parts& answer_ = reply_.parts_;

 private:
  void report_exception() const noexcept;
  [[nodiscard]] bool is_cut_off() noexcept;
};

}  // namespace weft::http::detail
