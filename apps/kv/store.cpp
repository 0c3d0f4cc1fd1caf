// With a log, one fiber does all the writing: it takes every pipeline that has queued up during the
// last sync, and writes them as one. Pipelines that only read go straight to the shards.
#include "store.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/log.hpp>
#include <weft/core/select.hpp>
#include <weft/core/spawn.hpp>

#include <algorithm>
#include <functional>
#include <vector>

namespace weft::kv {
namespace {

constexpr std::size_t most_queued_pipelines = 4096;

/// A group takes no more pipelines once its writes come to this.
constexpr std::size_t full_group = std::size_t{16} << 20;

}  // namespace

store::store(const store_options& options) {
  if (options.folder) {
    journal& disk = journal_.emplace(shards_, *options.folder, options.segment_size);
    auto [tx, rx] = make_channel<write_request>(most_queued_pipelines);
    writes_ = std::move(tx);
    shards_.call_all(std::mem_fn(&shard::open));
    // Detached, so that it outlasts the cancellation that begins the server's drain.
    spawn_detached({.mobility = mobile, .name = "writer"},
                   [this, &disk, requests = std::move(rx)]() noexcept {
                     serve_writes(disk, requests);
                     writer_ended_.set();
                   });
  } else {
    shards_.call_all(std::mem_fn(&shard::open));
  }
}

store::~store() {
  if (!journal_) return;
  const shield regardless;
  writes_.close();
  static_cast<void>(writer_ended_.wait());
}

void store::run_directly(std::span<operation> operations) {
  const wall_time now = wall_clock();
  const unsigned count = shards_.size();
  shards_.call_batch(
      operations, [count](const operation& each) { return each.partition % count; },
      [operations, count, now](shard& own, operation& each) {
        const auto index = static_cast<std::size_t>(&each - operations.data());
        if (!each.prefetched && index + 1 < operations.size())
          own.prefetch(operations.subspan(index), each.partition % count);
        if (each.answer != verdict::not_written) own.run(each, now);
      });
}

std::string store::execute(std::span<operation> operations) {
  if (!journal_ || std::ranges::none_of(operations, &operation::writes)) {
    run_directly(operations);
    return {};
  }
  auto reply = make_oneshot<std::string>();
  writes_.send({operations, std::move(reply.tx)}).value();
  const shield borrowed;  // the writer has the operations now
  std::string failure = reply.rx.receive().value();
  if (failure.empty()) return failure;

  for (operation& each : operations)
    each.answer = each.writes() ? verdict::not_written : verdict::no;
  run_directly(operations);
  return failure;
}

void store::serve_writes(journal& disk, const receiver<write_request>& requests) {
  for (bool open = true; open;) {
    disk.compact_a_little();
    const auto write = [&](result<write_request> first) {
      open = first.has_value();
      if (open) write_group(disk, std::move(*first), requests);
    };
    if (auto waiting = requests.try_receive();
        waiting.error() != std::errc::operation_would_block) {
      write(std::move(waiting));
    } else {
      select(on_receive(requests, write), on_time(disk.next_compaction(), [] {})).value();
    }
  }
}

void store::write_group(journal& disk, write_request first, const receiver<write_request>& others) {
  std::vector<write_request> group;
  std::vector<operation*> operations;
  std::size_t bytes = 0;
  for (result<write_request> next = std::move(first); next; next = others.try_receive()) {
    for (operation& each : next->operations) {
      operations.push_back(&each);
      bytes += change_overhead + each.key.size() + each.text.size();
    }
    group.push_back(std::move(*next));
    if (bytes >= full_group) break;
  }

  const bool was_broken = disk.broken();
  const fs::error refusal = disk.write(operations).error();
  std::string failure;
  if (refusal) {
    // The path is for the operator, not for clients.
    failure = disk.broken() && !was_broken
                  ? "the disk failed, and this write may or may not be there after a restart: "
                  : "the write was not made: ";
    failure += refusal.code.message();
    if (failure != last_failure_) log::error("writes are failing: {}", refusal.message());
  }
  last_failure_ = failure;
  for (write_request& each : group) each.failure.send(failure);
}

}  // namespace weft::kv
