// A gRPC method's name, and the types of its messages.
#pragma once

#include <weft/net/grpc/status.hpp>

#include <concepts>
#include <optional>
#include <string>
#include <string_view>

namespace weft::grpc {

/// Turns a message into bytes and back. It is there for `std::string` and for protobuf's classes.
/// Specialise it for any other type.
template <class Message>
struct codec {
  static bool encode(const Message& message, std::string& bytes) {
    return message.SerializeToString(&bytes);
  }

  /// It may take the bytes.
  static bool decode(std::string& bytes, Message& message) {
    return message.ParseFromString(bytes);
  }
};

template <>
struct codec<std::string> {
  static bool encode(const std::string& message, std::string& bytes) {
    bytes = message;
    return true;
  }

  static bool decode(std::string& bytes, std::string& message) noexcept {
    message = std::move(bytes);
    return true;
  }
};

/// Declare one for each method, and give it to both the server and the client.
template <class Request = std::string, class Reply = Request>
struct method {
  using request_type = Request;
  using reply_type = Reply;

  /// As in "/package.Service/Method".
  std::string_view path;
};

/// The next message of a stream, or nothing after its last. A failure is thus never taken for the
/// end.
template <class Message>
using next = result<std::optional<Message>>;

namespace detail {

template <class Message>
result<std::string> encoded(const Message& message) {
  std::string bytes;
  if (codec<Message>::encode(message, bytes)) return bytes;
  return status(code::internal, "a message could not be serialised");
}

template <class Message>
result<Message> decoded(result<std::string> bytes) {
  if (!bytes) return bytes.error();
  Message message{};
  if (codec<Message>::decode(*bytes, message)) return message;
  return status(code::internal, "a message could not be parsed");
}

template <class Message>
next<Message> decoded_next(next<std::string> bytes) {
  if (!bytes) return bytes.error();
  std::optional<std::string>& found = *bytes;
  if (!found) return std::nullopt;
  result<Message> message = decoded<Message>(std::move(*found));
  if (!message) return message.error();
  return std::optional<Message>(std::move(*message));
}

}  // namespace detail
}  // namespace weft::grpc
