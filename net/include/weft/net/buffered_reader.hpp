// Reads a stream by lines, by counts, or straight from the buffer.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>
#include <weft/net/transport.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace weft::net {

class buffered_writer;

/// Only one fiber at a time may use a reader. A read that fails consumes nothing, so it can be
/// tried again after a timeout. At the end of the stream, reads fail with `errc::end_of_stream`.
class buffered_reader {
 public:
  explicit buffered_reader(transport& source) noexcept : source_(&source) {}

  /// The next line without its "\n" or "\r\n". The last line needs neither. Fails with
  /// `errc::too_long` as soon as the line is known to be longer than `limit`.
  result<std::string> read_line(std::size_t limit);

  /// Reads `count` bytes. Memory use grows with the bytes that arrive, not with `count`.
  result<std::string> read_exactly(std::size_t count);

  /// Reads at least one byte, unless `into` is empty.
  result<std::size_t> read_some(std::span<char> into);

  /// What has arrived and is not consumed. Valid until the next read or `fill`.
  [[nodiscard]] std::string_view buffered() const noexcept {
    return {storage_.get() + begin_, end_ - begin_};
  }

  /// Drops `count` bytes from the front of the buffer. `count` must not exceed `buffered().size()`.
  void consume(std::size_t count) noexcept;

  /// Waits for more bytes, and grows the buffer as needed. The caller must limit how large it gets.
  result<void> fill() { return receive(begin_ == end_); }

  /// Like `fill`, but a server's drain does not end the wait. Use it in the middle of a request.
  result<void> fill_within_request() { return receive(false); }

  /// A parser calls this before it takes another request from the buffer. It sends replies that
  /// have been held back for 100 µs, and yields if the fiber has kept its core for long. The reads
  /// above do this themselves.
  void between_requests() noexcept;

 protected:
  transport* source_;
  /// If set, this writer is flushed before each wait, and its failure makes the read fail.
  buffered_writer* tied_ = nullptr;
  /// If set, a server's drain ends a wait that begins with an empty buffer, but not before then.
  const std::atomic<time_point>* grace_ends_ = nullptr;
  bool ended_ = false;

 private:
  result<void> receive(bool idle);
  result<std::size_t> receive_in_grace(std::span<char> room) noexcept;
  result<void> begin_read(const char* operation) noexcept;
  std::string take(std::size_t count, std::size_t skipped);
  void make_room();

  std::unique_ptr<char[]> storage_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t last_received_ = 0;
  bool last_filled_up_ = false;
  std::error_code error_;
  time_point output_held_since_;
};

}  // namespace weft::net
