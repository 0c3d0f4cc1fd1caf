// Takes one connection's commands in turn: finds and checks each, queues those of a transaction,
// and refuses those for which there is no memory.
#pragma once

#include "kv/commands/command.hpp"
#include "kv/keys/watch_set.hpp"

#include <optional>
#include <string>
#include <vector>

namespace weft::kv {

class interpreter {
 public:
  interpreter(store& keys, statistics& counts, reply_buffer& out);
  interpreter(const interpreter&) = delete;
  interpreter& operator=(const interpreter&) = delete;
  ~interpreter() { counts_.client_left(); }

  /// The words must last until `run`, unless they are to be copied.
  void add(words given, bool copy);
  void add_error(std::string_view message) { caller_.error(message); }

  /// Whether it should be run before more is added.
  [[nodiscard]] bool full() const noexcept;

  /// Whether the connection is to be closed after the replies.
  [[nodiscard]] bool quits() const noexcept { return quits_; }

  /// Finishes the replies to all that was added.
  void run();

 private:
  /// What has come since MULTI.
  struct transaction {
    struct queued {
      const command* what;
      std::vector<std::string> arguments;
    };

    std::vector<queued> commands;
    std::size_t size = 0;    ///< About the memory that it takes when it runs.
    std::size_t growth = 0;  ///< The most that it can add to the keys' memory.
    bool sets_up = false;
    bool spoiled = false;  ///< A command was refused, so EXEC will be.
  };

  const command* look_up(words& given);
  void refuse(std::string_view message);
  void refuse_unknown(words given);
  void dispatch(const command& what, words arguments);
  void enqueue(transaction& open, const command& what, words arguments);
  void execute(transaction queued);
  void end_transaction() noexcept;
  void watch_keys(words names);
  bool take_room_for(std::size_t growth);
  bool run_pipeline(const watch_set* guard = nullptr);

  statistics& counts_;
  client_settings settings_;
  pipeline commands_;
  watch_set watched_;
  memory_budget::claim transaction_claim_;
  memory_budget::claim watch_claim_;
  client caller_;
  std::optional<transaction> transaction_;
  memory_budget::growth growth_;  // the most that the pipeline can add to the keys' memory
  std::int64_t added_ = 0;
  bool quits_ = false;
};

}  // namespace weft::kv
