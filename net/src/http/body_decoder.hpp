// Finds the pieces of an HTTP body among its framing. Nothing here does any I/O.
#pragma once

#include "net/src/http/head_parser.hpp"

#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::http::detail {

/// Its members throw `refusal`. They take what they use off `input`, and the next call's `input`
/// must begin with what they have left.
class body_decoder {
 public:
  /// A response whose head gives no length has a body that ends with the connection.
  /// `framing_bytes` bounds the framing between two pieces of a chunked body.
  body_decoder(const parsed_head& head, std::uint64_t most_bytes, std::size_t framing_bytes);

  /// Takes the framing that has arrived, and returns whether data or the body's end comes next.
  bool pass_framing(std::string_view& input);

  /// Takes that data, of which there is at least one byte.
  std::string_view take_data(std::string_view& input);

  /// Notes that the connection has ended, and returns whether that is how this body ends.
  bool end_with_connection() noexcept;

  [[nodiscard]] bool has_ended() const noexcept { return stage_ == stage::ended; }

 private:
  enum class stage : std::uint8_t { data, chunk_end, chunk_size, trailers, ended };
  enum class framing : std::uint8_t { length, chunks, until_close };

  void begin_chunk(std::string_view line);
  std::optional<std::string_view> take_line(std::string_view& input);
  void reserve(std::uint64_t size);

  std::uint64_t most_bytes_;
  std::size_t most_framing_;
  stage stage_ = stage::data;
  framing framing_ = framing::length;
  std::uint64_t reserved_ = 0;    // of `most_bytes_`
  std::uint64_t remaining_ = 0;   // of the present stretch of data
  std::size_t searched_ = 0;      // of the input, for the end of a line
  std::size_t framing_seen_ = 0;  // since the last data
};

}  // namespace weft::http::detail
