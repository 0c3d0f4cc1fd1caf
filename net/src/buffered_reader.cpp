#include <weft/net/buffered_reader.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/detail/wait.hpp>
#include <weft/net/buffered_writer.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "net/src/interruption.hpp"

#include <algorithm>

namespace weft::net {
namespace {

constexpr std::size_t smallest_buffer = std::size_t{4} << 10;

/// A fast sender alone makes the buffer grow to this. Beyond it, only a long message does.
constexpr std::size_t streaming_buffer = std::size_t{64} << 10;

/// Replies to pipelined requests go out together, but wait no longer than this for the next request
/// to begin. A send takes about a twentieth of it.
constexpr duration longest_hold = std::chrono::microseconds(100);

}  // namespace

void buffered_reader::between_requests() noexcept {
  weft::detail::scheduler& here =
      *weft::detail::running_fiber("connection::between_requests()").home;
  const duration overrun = here.overrun();
  if (tied_ != nullptr && tied_->unsent() > 0) {
    const time_point present = here.host().now();
    if (overrun > duration() || present - output_held_since_ >= longest_hold) {
      tied_->send_what_fits();
      output_held_since_ = present;
    }
  }
  if (overrun > duration()) here.give_way(overrun);
}

result<void> buffered_reader::begin_read(const char* operation) noexcept {
  weft::detail::require_fiber(operation);
  if (!buffered().empty()) between_requests();
  weft::detail::spend_budget();
  return tied_ != nullptr ? tied_->write_error() : result<void>();
}

std::string buffered_reader::take(std::size_t count, std::size_t skipped) {
  std::string bytes(buffered().substr(0, count));
  consume(count + skipped);
  return bytes;
}

result<std::string> buffered_reader::read_line(std::size_t limit) {
  if (const auto allowed = begin_read("connection::read_line()"); !allowed) return allowed.error();
  for (std::size_t searched = 0;;) {
    const std::size_t newline = buffered().find('\n', searched);
    searched = std::min(newline, buffered().size());
    const std::size_t length = searched - (buffered().substr(0, searched).ends_with('\r') ? 1 : 0);
    if (length > limit) return errc::too_long;
    if (newline != std::string_view::npos) return take(length, newline + 1 - length);

    const auto more = fill();
    if (more) continue;
    if (more.error() != errc::end_of_stream || searched == 0) return more.error();
    return take(length, searched - length);
  }
}

result<std::string> buffered_reader::read_exactly(std::size_t count) {
  if (const auto allowed = begin_read("connection::read_exactly()"); !allowed)
    return allowed.error();
  while (buffered().size() < count) {
    if (const auto more = fill(); !more) return more.error();
  }
  return take(count, 0);
}

result<std::size_t> buffered_reader::read_some(std::span<char> into) {
  if (const auto allowed = begin_read("connection::read_some()"); !allowed) return allowed.error();
  if (buffered().empty() && !into.empty()) {
    if (const auto more = fill(); !more) return more.error();
  }
  const std::size_t count = buffered().copy(into.data(), into.size());
  consume(count);
  return count;
}

void buffered_reader::consume(std::size_t count) noexcept {
  if (count > end_ - begin_) weft::detail::panic("consume() of more bytes than are buffered");
  begin_ += count;
}

void buffered_reader::make_room() {
  const std::string_view kept = buffered();
  std::size_t wanted = std::max(capacity_, smallest_buffer);
  if (kept.size() > wanted / 2 || (last_filled_up_ && wanted < streaming_buffer)) {
    if (end_ < capacity_) return;
    wanted *= 2;
  } else if (kept.empty()) {
    wanted =
        last_received_ < smallest_buffer ? smallest_buffer : std::min(wanted, streaming_buffer);
  }

  if (wanted != capacity_) {
    auto resized = std::make_unique_for_overwrite<char[]>(wanted);
    std::ranges::copy(kept, resized.get());
    storage_ = std::move(resized);
    capacity_ = wanted;
  } else if (begin_ > 0) {
    std::ranges::copy(kept, storage_.get());
  }
  begin_ = 0;
  end_ = kept.size();
}

/// If it is the peer and not a drain that has ended the stream, this finds the same end at once.
result<std::size_t> buffered_reader::receive_in_grace(std::span<char> room) noexcept {
  const time_point end = grace_ends_->load();
  if (end == time_point() || end <= now()) return errc::end_of_stream;
  auto count = with_deadline(end, [&] { return source_->receive(room, {}); });
  return count || detail::is_interruption(count.error()) ? count : errc::end_of_stream;
}

result<void> buffered_reader::receive(bool idle) {
  weft::detail::require_fiber("connection::fill()");
  if (tied_ != nullptr) {
    if (const auto flushed = tied_->flush(); !flushed) return flushed;
  }
  if (error_) return error_;

  make_room();
  const std::span room(storage_.get() + end_, capacity_ - end_);
  // A read that did not fill its room had emptied the socket.
  const bool ends_on_drain = grace_ends_ != nullptr && idle;
  auto count = source_->receive(room, {.expect_wait = last_received_ > 0 && !last_filled_up_,
                                       .ends_on_drain = ends_on_drain});
  if (!count && ends_on_drain && count.error() == errc::end_of_stream)
    count = receive_in_grace(room);
  if (!count) {
    ended_ = count.error() == errc::end_of_stream;
    // The kernel reports a reset once, and an orderly end after that.
    if (!ended_ && !detail::is_interruption(count.error())) error_ = count.error();
    return count.error();
  }
  end_ += *count;
  last_received_ = *count;
  last_filled_up_ = *count == room.size();
  // On epoll, a client that always has its next request ready would never make this fiber wait.
  if (idle) between_requests();
  output_held_since_ = weft::detail::scheduler::current()->meter().clock();
  return {};
}

}  // namespace weft::net
