// One request and its response on an HTTP/2 connection, as either side sees it.
//
// One fiber may read while another writes, on any cores. The link's lock guards the private fields.
// `head` is complete before anybody is told that it has arrived, and `trailers` before the input
// ends. Neither is touched under the lock after that, so fibers use them without it.
//
// A stream keeps itself alive while it is open, since the codec points to it.
#pragma once

#include <weft/core/detail/waiter_list.hpp>
#include <weft/net/http/request.hpp>
#include "net/src/http/h2/codec.hpp"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace weft::http::detail::h2 {

struct message_head {
  std::string method;
  std::string target;
  std::optional<std::string> authority;
  int status = 0;
  field_list fields;
  bool has_body = false;
  bool is_too_long = false;  ///< Then some of its fields have been dropped.
  time_point arrived;
};

/// What is to be sent next on a stream.
struct output {
  std::span<const header_view> head{};  ///< Only the first has one.
  std::string* body = nullptr;          ///< It is left empty.
  bool is_last = false;
  std::vector<field> trailers{};
  bool stops_input = false;  ///< It calls for `stream::stop_input`.
};

class stream : public weft::detail::list_link {
 public:
  explicit stream(link& owner) noexcept : link_(owner) {}

  // These are for fibers, and take the lock. A wait that is interrupted may be tried again.

  result<void> await_head() noexcept;

  /// Takes all that has arrived, which is valid until the next call, and lets the peer send more.
  body_piece read() noexcept;

  /// Whether `read` would not have to wait.
  [[nodiscard]] bool is_ready() noexcept;
  [[nodiscard]] bool has_input_ended() noexcept;

  /// Queues `next`, however much is queued already. It never waits.
  result<void> send(output next);

  /// Sends "100 Continue", unless the response has begun.
  void send_continue();

  /// Waits until little is queued. If the peer takes no 64 KiB within `patience`, that resets the
  /// stream.
  result<void> await_room(duration patience) noexcept;

  /// Likewise, but until all that is queued has been written to the connection.
  result<void> await_written(duration patience) noexcept;

  /// Does nothing if the stream has ended.
  void reset(reason why) noexcept;

  /// Why the stream can no longer be written to, if it cannot.
  [[nodiscard]] std::error_code failure() noexcept;

  /// It is valid once there is a `failure`.
  [[nodiscard]] reason reset_reason() const noexcept { return reset_reason_; }

  message_head head;
  field_list trailers;

  // These are for the link and the codec, which hold the lock.

  [[nodiscard]] std::int32_t id() const noexcept { return id_; }
  [[nodiscard]] const std::shared_ptr<stream>& share() const noexcept { return self_; }

  /// `self` owns this stream. A client's has no `id` until its head is queued.
  void open(std::shared_ptr<stream> self, std::int32_t id) noexcept;
  void queue(output next);

  /// `handler` is cancelled if the stream fails before its output has ended. Returns false if it
  /// has failed already.
  bool set_handler(weft::detail::cancel_node* handler) noexcept;

  /// For a server whose handler has ended: drops the rest of the request as it arrives. Returns
  /// false if there is no rest.
  bool discard_input(time_point present) noexcept;
  [[nodiscard]] time_point discarding_since() const noexcept { return discarding_since_; }

  /// Once the response has been sent, tells the client to send no more of its request.
  void stop_input() noexcept;

  /// Returns false if the peer has sent so much that the rest is not worth decoding.
  bool field_arrived(std::string_view name, std::string_view value);
  void fields_ended(bool is_last) noexcept;
  void data_arrived(std::string_view bytes);
  void input_ended() noexcept;

  struct taken {
    std::size_t count = 0;
    bool is_last = false;
    std::span<const field> trailers{};
  };

  taken take_output(std::span<char> room) noexcept;
  void frame_sent(bool is_last) noexcept;

  /// These two may destroy the stream.
  void closed(reason why) noexcept;
  void lost(std::error_code cause) noexcept;

 private:
  [[nodiscard]] std::size_t backlog() const noexcept { return unsent_.size() - taken_; }
  result<void> await_backlog(std::size_t most, duration patience) noexcept;
  void widen_window() noexcept;
  void drop_unsent() noexcept;
  void give_up(std::error_code cause, reason why) noexcept;
  void fail(std::error_code cause) noexcept;

  link& link_;
  std::shared_ptr<stream> self_;
  weft::detail::cancel_node* handler_ = nullptr;
  std::int32_t id_ = 0;
  std::error_code failure_;
  reason reset_reason_ = reason::no_error;

  weft::detail::waiter_list readers_;
  std::string received_;
  std::string piece_;  // It belongs to the reading fiber.
  std::size_t field_bytes_ = 0;
  std::uint64_t bytes_read_ = 0;
  bool has_head_ = false;
  bool has_input_ended_ = false;
  bool is_wide_ = false;
  bool stops_input_ = false;
  time_point discarding_since_ = never;

  weft::detail::waiter_list writers_;
  std::string unsent_;
  std::size_t taken_ = 0;  // of `unsent_`
  std::vector<field> own_trailers_;
  bool is_head_queued_ = false;
  bool is_end_queued_ = false;
  bool is_head_sent_ = false;
  bool is_end_sent_ = false;
};

}  // namespace weft::http::detail::h2
