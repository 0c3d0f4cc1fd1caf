// The keys, as connections see them.
#pragma once

#include <weft/core/channel.hpp>
#include <weft/core/event.hpp>
#include <weft/reactor/sharded.hpp>
#include "journal.hpp"
#include "operation.hpp"
#include "shard.hpp"

#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace weft::kv {

struct store_options {
  /// Unset: memory only.
  std::optional<std::filesystem::path> folder;
  /// Of the log's files, each of which is compacted in one step.
  std::uint64_t segment_size = std::uint64_t{4} << 20;
};

class store {
 public:
  explicit store(const store_options& options);
  store(const store&) = delete;
  store& operator=(const store&) = delete;
  ~store();

  /// Runs the operations in order, as one step that no other call sees half done, with one message
  /// for each shard. With a log, it returns once their writes are synced. If they cannot be, each
  /// write is `not_written`, the reads are done without them, and the cause is returned.
  std::string execute(std::span<operation> operations);

  [[nodiscard]] unsigned shard_count() const noexcept { return shards_.size(); }
  [[nodiscard]] bool durable() const noexcept { return journal_.has_value(); }

 private:
  struct write_request {
    std::span<operation> operations;
    oneshot_sender<std::string> failure;
  };

  /// Leaves out those that are `not_written`.
  void run_directly(std::span<operation> operations);
  void serve_writes(journal& disk, const receiver<write_request>& requests);
  void write_group(journal& disk, write_request first, const receiver<write_request>& others);

  sharded<shard> shards_;
  std::optional<journal> journal_;
  std::string last_failure_;
  sender<write_request> writes_;
  event writer_ended_;
};

}  // namespace weft::kv
