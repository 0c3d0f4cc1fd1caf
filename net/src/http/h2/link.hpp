// One HTTP/2 connection, on either side.
//
// Two fibers move its bytes. The *reader* feeds the codec, which hands heads and data to the
// streams. The *writer* gathers the frames of all streams and sends them together, and it keeps the
// link's timeouts. The streams' own fibers may be on any core, and never touch the transport.
//
// One spin lock guards the codec, the link and all its streams. Nothing suspends or reads the clock
// under it. A fiber that changes anything for which the writer may be waiting calls `wake_writer`
// before it unlocks. The lock is taken before those of the cancellation tree, and never after.
#pragma once

#include <weft/net/connection.hpp>
#include "net/src/http/h2/stream.hpp"

#include <memory>

namespace weft::http::detail::h2 {

class link {
 public:
  /// Holds the lock, and wakes the fibers that were granted under it once it is released.
  class guard : public weft::detail::wake_guard {
   public:
    // Inlined, it makes GCC warn that `held_` outlives the guard. It is used only under the lock.
    [[gnu::noinline]] explicit guard(link& owner) noexcept : wake_guard(owner.lock_) {
      owner.held_ = this;
    }
  };

  link(const link&) = delete;
  link& operator=(const link&) = delete;
  virtual ~link() = default;

  // These are for the codec, which holds the lock.

  /// Counts a frame against the limit. One that turns out to carry a part of a message is refunded.
  void charge_frame() noexcept { --frames_left_; }
  virtual stream& accept_stream(std::int32_t id);
  virtual void settings_arrived() noexcept {}

 protected:
  link(net::connection& peer, const link_settings& settings, duration write_timeout);

  /// Makes the calling fiber the writer, until the connection has ended or the fiber is cancelled.
  /// By then every stream has ended. Returns false if the output has been cut short.
  bool run() noexcept;

  // The reader calls these two without the lock: before each piece of input, and after it.
  virtual result<void> await_input() = 0;
  virtual result<void> after_input() noexcept { return {}; }

  /// Waits for the end of the write that is under way, if there is one.
  result<void> await_write() noexcept;

  // The rest needs the lock.

  /// The writer calls this whenever it wakes. It returns when it next has something to do.
  virtual time_point keep_time(time_point present) noexcept = 0;

  virtual void head_arrived(stream& /*complete*/) noexcept {}
  virtual void stream_ended(stream& /*ended*/) noexcept {}

  /// Whether a response that was `finished` then may wait for others, which will wake the writer.
  [[nodiscard]] virtual bool may_hold_output(time_point /*finished*/) const noexcept {
    return false;
  }

  /// Wakes it if there is output, or if the connection has ended.
  void wake_writer() noexcept;
  void wake_writer_regardless() noexcept { writer_.grant_all(*held_); }

  /// Sends a ping. Unless anything is heard within `patience`, the link fails.
  void probe(time_point present, duration patience) noexcept;

  /// Ends the link and every stream. The first cause counts.
  void fail(std::error_code cause) noexcept;

  net::connection& peer_;
  const link_settings settings_;
  weft::detail::wake_guard* held_ = nullptr;
  std::unique_ptr<codec> codec_;
  std::error_code failure_;

  /// Each open stream is in one of these two. The second has requests that wait for a handler.
  weft::detail::intrusive_list<stream> streams_;
  weft::detail::intrusive_list<stream> unclaimed_;
  std::size_t open_streams_ = 0;

  time_point last_heard_{};
  time_point last_gathered_{};
  time_point answer_due_ = never;   // to a `probe`, if one is under way
  bool has_heard_message_ = false;  // since the last `probe`

 private:
  friend class stream;

  std::error_code read_all() noexcept;
  void take_in(std::string_view bytes, time_point present) noexcept;
  bool write_all() noexcept;
  time_point watch_probe(time_point present) noexcept;
  void refund_frames(double count) noexcept;
  void note_abuse() noexcept { frames_left_ = -most_frames_; }

  weft::detail::spin_lock lock_;
  weft::detail::waiter_list writer_;
  weft::detail::waiter_list awaiting_write_;
  const duration write_timeout_;
  const double most_frames_;
  double frames_left_;
  unsigned wide_streams_ = 0;
  bool is_writing_ = false;
  bool is_answer_overdue_ = false;
};

}  // namespace weft::http::detail::h2
