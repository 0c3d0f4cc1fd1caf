#include "net/src/http/websocket/frames.hpp"

#include "net/src/http/websocket/algorithms.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace weft::http::detail {
namespace {

constexpr unsigned final_bit = 0x80;
constexpr unsigned reserved_bits = 0x70;
constexpr unsigned opcode_bits = 0x0f;
constexpr unsigned masked_bit = 0x80;
constexpr unsigned two_bytes_follow = 126;
constexpr unsigned eight_bytes_follow = 127;

std::uint64_t big_endian_in(std::string_view bytes) noexcept {
  std::uint64_t value = 0;
  for (const char each : bytes) value = value << 8 | static_cast<unsigned char>(each);
  return value;
}

void append_big_endian(std::string& to, std::uint64_t value, unsigned size) {
  while (size-- > 0) to += static_cast<char>(value >> (8 * size));
}

void unmask(char* bytes, std::size_t size, std::array<char, 4> mask) noexcept {
  const std::uint64_t wide = std::bit_cast<std::uint32_t>(mask) * 0x1'0000'0001U;
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= size; at += sizeof word) {
    std::memcpy(&word, bytes + at, sizeof word);
    word ^= wide;
    std::memcpy(bytes + at, &word, sizeof word);
  }
  for (; at < size; ++at) bytes[at] = static_cast<char>(bytes[at] ^ mask[at % mask.size()]);
}

}  // namespace

bool may_be_sent(std::uint16_t code) noexcept {
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
         (code >= 3000 && code <= 4999);
}

std::string frame_header(opcode kind, std::uint64_t size) {
  std::string header(1, static_cast<char>(final_bit | static_cast<unsigned>(kind)));
  if (size < two_bytes_follow) return header += static_cast<char>(size);
  const bool is_long = size > 0xffff;
  header += static_cast<char>(is_long ? eight_bytes_follow : two_bytes_follow);
  append_big_endian(header, size, is_long ? 8 : 2);
  return header;
}

std::string close_payload(std::uint16_t code, std::string_view reason) {
  std::string payload;
  if (code != no_code_given) append_big_endian(payload, code, 2);
  return payload.append(reason);
}

std::uint16_t code_in(std::string_view close_payload) noexcept {
  if (close_payload.empty()) return no_code_given;
  return static_cast<std::uint16_t>(big_endian_in(close_payload.substr(0, 2)));
}

std::optional<frame_decoder::unit> frame_decoder::decode(std::string_view& input) {
  while (is_in_frame_ || take_header(input)) {
    take_payload(input);
    if (remaining_ > 0) break;
    if (auto whole = finish_frame()) return whole;
  }
  return std::nullopt;
}

bool frame_decoder::take_header(std::string_view& input) {
  if (input.size() < 2) return false;
  const unsigned first = static_cast<unsigned char>(input[0]);
  const unsigned second = static_cast<unsigned char>(input[1]);
  if ((first & reserved_bits) != 0) throw violation{protocol_error, "no extension was agreed on"};
  if ((second & masked_bit) == 0)
    throw violation{protocol_error, "a client's frame must be masked"};
  const unsigned short_size = second & ~masked_bit;
  const std::size_t size_bytes = short_size == eight_bytes_follow ? 8
                                 : short_size == two_bytes_follow ? 2
                                                                  : 0;
  if (input.size() < 2 + size_bytes + mask_.size()) return false;

  is_final_ = (first & final_bit) != 0;
  kind_ = static_cast<opcode>(first & opcode_bits);
  remaining_ = size_bytes == 0 ? short_size : big_endian_in(input.substr(2, size_bytes));
  input.copy(mask_.data(), mask_.size(), 2 + size_bytes);
  input.remove_prefix(2 + size_bytes + mask_.size());
  check_frame();
  if (kind_ == opcode::text || kind_ == opcode::binary) {
    message_.kind = kind_;
    is_in_message_ = true;
  }
  is_in_frame_ = true;
  return true;
}

void frame_decoder::check_frame() const {
  if (kind_ > opcode::pong || (kind_ > opcode::binary && !is_control()))
    throw violation{protocol_error, "the opcode is unknown"};
  if (is_control()) {
    if (is_final_ && remaining_ <= longest_control_payload) return;
    throw violation{protocol_error, "a control frame must be whole and short"};
  }
  if ((kind_ == opcode::continuation) != is_in_message_)
    throw violation{protocol_error, "a fragment is out of place"};
  if (remaining_ > message_bytes_ - message_.payload.size())
    throw violation{message_too_big, "the message is too long"};
}

void frame_decoder::take_payload(std::string_view& input) {
  std::string& payload = is_control() ? control_payload_ : message_.payload;
  const std::string_view piece = input.substr(0, remaining_);
  payload += piece;
  unmask(payload.data() + (payload.size() - piece.size()), piece.size(), mask_);
  const std::array<char, 4> used = mask_;
  for (std::size_t at = 0; at < used.size(); ++at)
    mask_[at] = used[(at + piece.size()) % used.size()];
  input.remove_prefix(piece.size());
  remaining_ -= piece.size();
}

std::optional<frame_decoder::unit> frame_decoder::finish_frame() {
  is_in_frame_ = false;
  if (kind_ == opcode::close && !control_payload_.empty()) {
    if (!may_be_sent(code_in(control_payload_)))
      throw violation{protocol_error, "the closing code is not valid"};
    if (!is_utf8(std::string_view(control_payload_).substr(2)))
      throw violation{invalid_data, "the reason is not UTF-8"};
  }
  if (is_control()) return unit{kind_, std::exchange(control_payload_, {})};
  if (!is_final_) return std::nullopt;
  is_in_message_ = false;
  if (message_.kind == opcode::text && !is_utf8(message_.payload))
    throw violation{invalid_data, "the text is not UTF-8"};
  return std::exchange(message_, {});
}

}  // namespace weft::http::detail
