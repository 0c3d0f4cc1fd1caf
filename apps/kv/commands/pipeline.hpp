// The commands that a connection has sent at once: turns them into operations, and their answers
// into replies. Replies and errors are those of Redis 7.0.
#pragma once

#include "operation.hpp"
#include "reply_buffer.hpp"
#include "store.hpp"

#include <forward_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::kv {

class pipeline {
 public:
  using words = std::span<const std::string_view>;

  explicit pipeline(store& keys) noexcept : store_(keys) {}

  /// The words must last until `run`, unless they are to be copied.
  void add(words command, bool copy);
  void add_error(std::string message);

  /// Whether it should be run before more is added.
  [[nodiscard]] bool full() const noexcept;

  /// Whether the connection is to be closed after the replies.
  [[nodiscard]] bool quits() const noexcept { return quits_; }

  /// Leaves it empty.
  void run(reply_buffer& out);

 private:
  /// How the answers to a command's operations make its reply.
  enum class shape : std::uint8_t {
    status,
    error,
    echo,
    info,
    bulk,
    bulks,
    ok_or_null,
    yes_count,
    number,
    total,
    seconds,
  };

  struct queued {
    shape reply;
    std::size_t operation_count;
    std::string_view text;
  };

  struct definition;

  operation& add_operation(action what, std::string_view key, std::int64_t number = 0);
  void finish(shape reply, std::string_view text = {});
  void for_each_key(words arguments, action what, shape reply);
  void count_keys(shape reply);

  void ping(words arguments);
  void set(words arguments);
  void mset(words arguments);
  void increment_by(words arguments);
  void decrement_by(words arguments);
  void expire(words arguments);
  void unknown(words command);

  void write_reply(const queued& made, std::span<const operation> answers, reply_buffer& out) const;

  store& store_;
  std::vector<queued> commands_;
  std::vector<operation> operations_;
  std::size_t finished_operations_ = 0;
  std::forward_list<std::string> kept_;
  bool quits_ = false;
};

}  // namespace weft::kv
