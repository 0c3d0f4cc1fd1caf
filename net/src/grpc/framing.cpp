#include "net/src/grpc/framing.hpp"

#include <fmt/core.h>
#include <boost/endian/conversion.hpp>

#include <array>
#include <limits>

namespace weft::grpc::detail {
namespace {

constexpr std::size_t prefix_size = 5;

}  // namespace

result<void> append_framed(std::string_view message, std::string& body) {
  if (message.size() > std::numeric_limits<std::uint32_t>::max())
    return status(code::resource_exhausted, "gRPC cannot send a message of 4 GiB or more");
  std::array<unsigned char, prefix_size> prefix{};
  boost::endian::store_big_u32(&prefix[1], static_cast<std::uint32_t>(message.size()));
  body.reserve(body.size() + prefix_size + message.size());
  body.append(reinterpret_cast<const char*>(prefix.data()), prefix_size).append(message);
  return {};
}

void message_assembler::fill(std::string& part, std::size_t size) {
  const std::string_view more = unread_.substr(0, size - part.size());
  part += more;
  unread_.remove_prefix(more.size());
}

next<std::string> message_assembler::take() {
  fill(prefix_, prefix_size);
  if (prefix_.size() < prefix_size) return std::nullopt;
  if (prefix_[0] != 0) return status(if_compressed_, "compressed messages are not supported");
  length_ = boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&prefix_[1]));
  if (length_ > most_bytes_) {
    return status(code::resource_exhausted,
                  fmt::format("a message has {} bytes, and the limit is {}", length_, most_bytes_));
  }
  fill(message_, length_);
  if (message_.size() < length_) return std::nullopt;
  prefix_.clear();
  return std::optional(std::exchange(message_, {}));
}

result<std::string> only_message(weft::detail::function_ref<next<std::string>()> read) {
  next<std::string> first = read();
  if (!first) return first.error();
  std::optional<std::string>& message = *first;
  if (!message) return status(code::internal, "the method has one message, and none has come");
  const next<std::string> second = read();
  if (!second) return second.error();
  if (*second) return status(code::internal, "the method has one message, and more have come");
  return std::move(*message);
}

}  // namespace weft::grpc::detail
