// Collects small writes into few sends.
#pragma once

#include <weft/core/detail/format_text.hpp>
#include <weft/core/result.hpp>
#include <weft/net/transport.hpp>

#include <fmt/core.h>

#include <atomic>
#include <string>
#include <string_view>
#include <utility>

namespace weft::net {

/// Only one fiber at a time may use a writer. A failure is permanent: nothing is written after it,
/// so the peer never sees a stream with a hole.
class buffered_writer {
 public:
  /// A write that leaves this much in the buffer flushes, and so waits for a slow peer.
  static constexpr std::size_t flush_threshold = std::size_t{64} << 10;

  explicit buffered_writer(transport& target) noexcept : target_(&target) {}

  /// These return false once the writer has failed. They may suspend.
  bool write(std::string_view bytes);

  template <class... Args>
  bool print(fmt::format_string<Args...> format, Args&&... args) {
    return vprint(weft::detail::format_text(format), fmt::make_format_args(args...));
  }

  /// Sends what is buffered. After a timeout or a cancellation the rest stays buffered, and the
  /// writer can still be used.
  result<void> flush() noexcept;

  /// Sends as much as the transport takes at once, and never suspends. It needs no fiber.
  void send_what_fits() noexcept;

  [[nodiscard]] std::size_t unsent() const noexcept { return buffer_.size(); }

  /// The writer's permanent failure, if it has had one.
  [[nodiscard]] std::error_code write_error() const noexcept { return error_; }

 protected:
  std::string take_unsent() noexcept { return std::exchange(buffer_, {}); }
  void adopt_unsent(std::string output) noexcept { buffer_ = std::move(output); }

  transport* target_;
  /// Whether the last flush ended with a timeout or a cancellation.
  bool gave_up_ = false;

 private:
  friend class buffered_reader;

  bool vprint(fmt::string_view format, fmt::format_args args);
  void flush_if_full() noexcept;
  bool usable() noexcept;

  std::string buffer_;
  std::error_code error_;
  std::atomic<bool> flushing_{false};  // only detects misuse by a second fiber
};

}  // namespace weft::net
