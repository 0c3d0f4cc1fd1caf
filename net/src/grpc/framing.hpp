// gRPC's messages in the body of a stream. Each has a flag and its length in front.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/net/grpc/method.hpp>
#include <weft/net/http/request.hpp>

#include <string>
#include <string_view>

namespace weft::grpc::detail {

result<void> append_framed(std::string_view message, std::string& body);

/// Puts messages together from the pieces of a body.
class message_assembler {
 public:
  /// `if_compressed` is the failure for a message that is.
  message_assembler(std::size_t most_bytes, code if_compressed) noexcept
      : most_bytes_(most_bytes), if_compressed_(if_compressed) {}

  /// `piece` must stay valid until `take` has asked for more.
  void add(std::string_view piece) noexcept { unread_ = piece; }

  /// Gives nothing if it needs another piece. Memory grows with the bytes that have arrived.
  next<std::string> take();

  [[nodiscard]] bool is_between_messages() const noexcept { return prefix_.empty(); }

  /// How much of the present message has arrived, and how much it will have.
  [[nodiscard]] std::size_t size() const noexcept { return message_.size(); }
  [[nodiscard]] std::size_t declared_size() const noexcept { return length_; }

 private:
  void fill(std::string& part, std::size_t size);

  std::size_t most_bytes_;
  code if_compressed_;
  std::string_view unread_;
  std::string prefix_;
  std::string message_;
  std::size_t length_ = 0;
};

/// For the side of a call that has one message: reads that and the end.
result<std::string> only_message(weft::detail::function_ref<next<std::string>()> read);

}  // namespace weft::grpc::detail
