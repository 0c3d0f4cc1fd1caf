// One call on a server: its deadline, its messages and its status.
#pragma once

#include <weft/net/grpc/server.hpp>
#include "net/src/grpc/framing.hpp"
#include "net/src/http/h2/server_exchange.hpp"

namespace weft::grpc::detail {

class served_call {
 public:
  using handler = weft::detail::function_ref<result<void>(served_call&)>;

  /// Answers the request with `handle`, or with an HTTP status if it is no gRPC call.
  static void answer(const http::request& incoming, http::response& reply,
                     std::size_t message_bytes, handler handle);

  /// With `keeps_room`, the message counts against the server's budget until the handler has ended.
  next<std::string> read(bool keeps_room);

  const http::request& request;
  http::response& reply;
  http::detail::h2::server_exchange& exchange;
  /// Why a reply could not be made. It belongs to the writer, until the handler has returned.
  status lost_reply;

 private:
  served_call(const http::request& incoming, http::response& outgoing,
              http::detail::h2::server_exchange& carrier, std::size_t message_bytes) noexcept
      : request(incoming),
        reply(outgoing),
        exchange(carrier),
        messages_(message_bytes,
                  incoming.header("grpc-encoding") ? code::unimplemented : code::internal) {}

  status run(handler handle);
  status outcome_of(handler handle);
  next<std::string> assemble();

  message_assembler messages_;
  status read_failure_;  // It belongs to the reader, until the handler has returned.
};

}  // namespace weft::grpc::detail
