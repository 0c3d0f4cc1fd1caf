// WebSocket's frames. Nothing here does any I/O.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft::http::detail {

enum class opcode : std::uint8_t {
  continuation = 0,
  text = 1,
  binary = 2,
  close = 8,
  ping = 9,
  pong = 10
};

enum close_code : std::uint16_t {
  normal_closure = 1000,
  going_away = 1001,
  protocol_error = 1002,
  no_code_given = 1005,
  invalid_data = 1007,
  message_too_big = 1009,
  internal_error = 1011,
  try_again_later = 1013,
};

inline constexpr std::size_t longest_control_payload = 125;

bool may_be_sent(std::uint16_t code) noexcept;

/// The header of a server's frame that is a whole message.
std::string frame_header(opcode kind, std::uint64_t size);

std::string close_payload(std::uint16_t code, std::string_view reason);
std::uint16_t code_in(std::string_view close_payload) noexcept;

/// Puts a client's frames together, however their bytes are split.
class frame_decoder {
 public:
  /// A whole message, or a control frame.
  struct unit {
    opcode kind = opcode::text;
    std::string payload{};

    bool operator==(const unit& other) const = default;
  };

  /// It is thrown when the client breaks a rule. The decoder cannot be used after that.
  struct violation {
    close_code code;
    const char* reason;
  };

  explicit frame_decoder(std::size_t message_bytes) noexcept : message_bytes_(message_bytes) {}

  /// Takes bytes off `input` until it has a unit. It leaves only a header that is not yet complete.
  std::optional<unit> decode(std::string_view& input);

  [[nodiscard]] bool is_between_messages() const noexcept {
    return !is_in_frame_ && !is_in_message_;
  }

  /// How much of an unfinished message it holds, and the most that the message may come to.
  [[nodiscard]] std::size_t unfinished_bytes() const noexcept { return message_.payload.size(); }
  [[nodiscard]] std::size_t most_bytes() const noexcept {
    return is_in_frame_ && is_final_ && !is_control() ? unfinished_bytes() + remaining_
                                                      : message_bytes_;
  }

 private:
  bool take_header(std::string_view& input);
  void check_frame() const;
  void take_payload(std::string_view& input);
  std::optional<unit> finish_frame();
  [[nodiscard]] bool is_control() const noexcept { return kind_ >= opcode::close; }

  std::size_t message_bytes_;
  unit message_;
  std::string control_payload_;
  bool is_in_message_ = false;

  // These describe the present frame.
  bool is_in_frame_ = false;
  bool is_final_ = false;
  opcode kind_ = opcode::text;
  std::uint64_t remaining_ = 0;
  std::array<char, 4> mask_{};  // It is rotated to begin at the next byte of the payload.
};

}  // namespace weft::http::detail
