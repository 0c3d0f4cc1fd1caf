// The commands that a connection has sent at once: their operations, which go to the store as one
// batch, and how the answers make their replies.
#pragma once

#include "kv/keys/operation.hpp"
#include "kv/protocol/reply_buffer.hpp"
#include "kv/store.hpp"

#include <forward_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::kv {

using words = std::span<const std::string_view>;

/// What a connection's commands can set.
struct client_settings {
  std::uint8_t database = 0;
  protocol spoken = protocol::resp2;
  std::string name;
};

/// A command adds its operations and then calls `reply_later`, or it calls `reply_now`.
class pipeline {
 public:
  /// Writes a command's reply from its operations, none of which was refused.
  using reply_writer = void (*)(std::span<const operation> answers, reply_buffer& out);

  pipeline(store& keys, const client_settings& client, reply_buffer& out)
      : store_(keys), client_(client), out_(out), scratch_(keys.shards()) {}

  /// For a key of the client's database. The reference lasts until the next is added.
  operation& add(action what, std::string_view name);

  /// For one shard's part of a database.
  operation& add_for_shard(action what, std::uint8_t database, unsigned shard);

  void reply_later(reply_writer write);
  reply_buffer& reply_now() noexcept;

  /// The next `count` commands, up to `end_transaction`, are answered as one array, and are done or
  /// refused together.
  void begin_transaction(std::size_t count);
  void end_transaction();

  /// The command that is being added must happen whole, even if memory runs out.
  void make_indivisible() noexcept { indivisible_ = true; }

  /// These keep something until `run`.
  words keep(std::vector<std::string> texts);
  listing& keep(listing wanted) { return listings_.emplace_front(std::move(wanted)); }

  /// Whether it should be run before more is added. One listing can be as large as all the keys.
  [[nodiscard]] bool full() const noexcept {
    return operations_.size() >= most_operations || !listings_.empty();
  }
  [[nodiscard]] unsigned shard_count() const noexcept { return shard_count_; }

  /// Writes the replies, and leaves it empty. If there is a `guard`, it must hold nothing but one
  /// transaction. False if a transaction was not done.
  bool run(const watch_set* guard = nullptr);

 private:
  static constexpr std::size_t most_operations = 4096;

  /// A reply that waits for the store. A transaction has one for its start, and one for its end.
  struct pending_reply {
    enum class role : std::uint8_t { command, begin, end };

    role is = role::command;
    protocol spoken = protocol::resp2;
    reply_writer write = nullptr;
    std::size_t operations_end = 0;  ///< For `begin`, as at its end.
    std::size_t ready_end = 0;       ///< How much of `ready_` comes before it.
  };

  struct kept_words {
    std::vector<std::string> texts;
    std::vector<std::string_view> views;
  };

  void add_pending(pending_reply::role is, reply_writer write);
  bool write_replies(const batch& done);
  void clear();

  store& store_;
  const client_settings& client_;
  reply_buffer& out_;
  unsigned shard_count_ = store_.shards().size();
  shard_work<operation> scratch_;

  std::vector<operation> operations_;
  std::vector<pending_reply> pending_;
  reply_buffer ready_;  // replies that need no operation, but come after one that is pending
  std::size_t transaction_start_ = 0;
  bool indivisible_ = false;
  std::forward_list<kept_words> kept_;
  std::forward_list<listing> listings_;
};

}  // namespace weft::kv
