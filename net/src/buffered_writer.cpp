#include <weft/net/buffered_writer.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include "net/src/interruption.hpp"

#include <fmt/format.h>

namespace weft::net {

bool buffered_writer::usable() noexcept {
  if (flushing_.load(std::memory_order_relaxed)) {
    weft::detail::panic(
        "two fibers are writing to one connection at once (a read flushes, so it counts): give "
        "one fiber each half of connection::split()");
  }
  return !error_;
}

bool buffered_writer::write(std::string_view bytes) {
  // A piece at a time, so that the buffer stays small however much is written.
  while (usable() && !bytes.empty()) {
    const std::string_view piece = bytes.substr(0, flush_threshold);
    buffer_ += piece;
    bytes.remove_prefix(piece.size());
    flush_if_full();
  }
  return !error_;
}

bool buffered_writer::vprint(fmt::string_view format, fmt::format_args args) {
  fmt::memory_buffer text;  // so that a formatter that throws leaves no half-written reply
  fmt::vformat_to(std::back_inserter(text), format, args);
  return write({text.data(), text.size()});
}

void buffered_writer::flush_if_full() noexcept {
  if (buffer_.size() < flush_threshold) return;
  weft::detail::require_fiber("a connection::write() or print() that fills the buffer");
  // Even an interruption sticks here: the caller's write cannot be taken back or tried again.
  error_ = flush().error();
}

void buffered_writer::send_what_fits() noexcept {
  if (!usable() || buffer_.empty()) return;
  if (const auto sent = target_->send_without_waiting(buffer_)) {
    buffer_.erase(0, *sent);
  } else {
    error_ = sent.error();
  }
}

result<void> buffered_writer::flush() noexcept {
  if (!usable()) return error_;
  if (buffer_.empty()) return {};
  weft::detail::require_fiber("connection::flush()");
  result<void> outcome;
  std::size_t sent = 0;
  flushing_.store(true, std::memory_order_relaxed);
  while (outcome && sent < buffer_.size()) {
    if (const auto count = target_->send(std::string_view(buffer_).substr(sent))) {
      sent += *count;
    } else {
      outcome = count.error();
    }
  }
  flushing_.store(false, std::memory_order_relaxed);
  buffer_.erase(0, sent);

  gave_up_ = !outcome && detail::is_interruption(outcome.error());
  if (!gave_up_) error_ = outcome.error();
  // A connection that is back to short replies does not keep the memory of a long one.
  constexpr std::size_t small = 4096;
  if (buffer_.empty() && sent <= small / 2 && buffer_.capacity() > small) buffer_.shrink_to_fit();
  return outcome;
}

}  // namespace weft::net
