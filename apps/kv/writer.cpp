#include "kv/writer.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/log.hpp>
#include <weft/core/spawn.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <new>

namespace weft::kv {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_queued_batches = 4096;

fs::error memory_failure() noexcept {
  return fs::error(std::make_error_code(std::errc::not_enough_memory));
}

}  // namespace

writer::writer(sharded<shard>& shards, const std::optional<storage_options>& storage)
    : shards_(shards), work_(shards), records_(shards.size()) {
  if (storage) disk_.emplace(shards, *storage);
  shards.call_all([](shard& own) { own.keys().allow_sweeping(true); });
  auto [tx, rx] = make_channel<request*>(most_queued_batches);
  requests_ = std::move(tx);
  // Detached, so that it outlasts the cancellation that begins the server's drain.
  spawn_detached({.mobility = mobile, .name = "writer"},
                 [this, requests = std::move(rx)]() noexcept {
                   serve(requests);
                   ended_.set();
                 });
}

writer::~writer() {
  const shield regardless;
  requests_.close();
  static_cast<void>(ended_.wait());
}

void writer::write(batch& work) {
  request own{work};
  const shield borrowed;  // It may throw, so it comes before the writer has the request.
  requests_.send(&own).value();
  own.done.wait().value();
}

void writer::serve(const receiver<request*>& requests) noexcept {
  while (const result<request*> first = requests.receive()) {
    std::unique_lock<mutex> log_turn;
    if (disk_) log_turn = std::unique_lock(disk_->compaction.log_turn);
    gather(**first, requests);
    const std::uint64_t written = write_group(**first);
    for (request* each = *first; each != nullptr;) std::exchange(each, each->next)->done.set();
    if (!disk_) continue;
    log_turn.unlock();
    disk_->compaction.keep_pace(written);
  }
}

/// Links the requests that are waiting to `first`, until they come to about one segment.
void writer::gather(request& first, const receiver<request*>& others) const noexcept {
  constexpr std::uint64_t least_room = std::uint64_t{256} << 10;
  constexpr std::uint64_t most_room = std::uint64_t{16} << 20;
  const std::uint64_t room =
      std::clamp(disk_ ? disk_->log.segment_size() : 0, least_room, most_room);
  std::uint64_t bytes = 0;
  for (request* last = &first;; last = last->next) {
    for (const operation& each : last->work.operations) {
      bytes += change_overhead + each.subject.name.size() + each.text.size();
    }
    if (bytes >= room) return;
    const result<request*> next = others.try_receive();
    if (!next) return;
    last->next = *next;
  }
}

/// Returns how many bytes went to the log.
std::uint64_t writer::write_group(request& first) noexcept {
  const bool was_broken = disk_ && disk_->log.log().broken();
  for (need too_much = need::growing;;) {
    const auto written = attempt(first);
    if (written) return *written;

    // What may be in the log after all cannot be tried again, and told that it was not made.
    const bool in_doubt = disk_ && disk_->log.log().broken() && !was_broken;
    if (in_doubt) too_much = std::min(too_much, need::changing);
    const std::string_view refusal = refusal_for(written.error(), in_doubt);
    for (request* each = &first; each != nullptr; each = each->next) {
      each->work.refusal = refusal;
      for (operation& step : each->work.operations) step.refused |= step.needs >= too_much;
    }
    if (too_much == need::reading) return 0;
    too_much = too_much == need::growing ? need::changing : need::reading;
  }
}

fs::result<std::uint64_t> writer::attempt(request& first) noexcept {
  const wall_time now = wall_clock();
  const record_stamp stamp = disk_ ? disk_->log.next_stamp(now) : record_stamp{.time = now};
  fs::result<std::uint64_t> written = memory_failure();
  try {
    written = stage_and_append(first, stamp);
  } catch (const std::bad_alloc&) {  // `written` says so.
  }
  for (std::string& each : records_) std::string().swap(each);
  finish(written ? std::optional(static_cast<log_mark>(stamp.serial)) : std::nullopt);
  return written;
}

fs::result<std::uint64_t> writer::stage_and_append(request& first, record_stamp stamp) {
  for (unsigned number = 0; !disk_ && number < shards_.size(); ++number) work_.include(number);
  bool grows = false;
  for (request* each = &first; each != nullptr; each = each->next) {
    batch& work = each->work;
    if (work.guard != nullptr) {
      stage(stamp, false);  // so that the batches before this one count as changes
      work.aborted = work.guard->any_changed();
      if (work.aborted) continue;
    }
    for (operation& step : work.operations) {
      if (step.refused) continue;
      work_.add(step, step.shard);
      grows |= step.needs == need::growing;
    }
  }
  stage(stamp, true);
  if (!disk_) return 0U;
  auto written = disk_->log.append(records_, grows);
  if (written && *written > 0 && grows && failing()) note_recovery();
  return written;
}

void writer::note_recovery() noexcept {
  failing_.store(false, std::memory_order_relaxed);
  if (std::exchange(failure_logged_, false)) log::info("writes work again");
}

void writer::stage(record_stamp stamp, bool is_last) {
  const wall_time logged_until = disk_ ? disk_->log.logged_until() : no_expiry;
  std::atomic<bool> failed{false};  // the answers to the messages order it
  work_.run([&](shard& own, unsigned number, operation* first) {
    try {
      own.stage(first, stamp.time, logged_until);
      if (is_last && disk_) records_[number] = record_of(own.staged(), stamp, number == 0);
    } catch (const std::bad_alloc&) {
      failed.store(true, std::memory_order_relaxed);
    }
  });
  if (failed.load(std::memory_order_relaxed)) throw std::bad_alloc();
}

void writer::finish(std::optional<log_mark> commit) noexcept {
  const auto on_shard = [&](shard& own, unsigned number, operation* /*none*/) noexcept {
    commit ? own.commit(*commit) : own.discard();
    if (disk_) disk_->compaction.note_live_data(number, own.keys().sums());
  };
  for (;;) {
    try {
      work_.run(on_shard);
      return work_.clear();
    } catch (const std::bad_alloc&) {
      // There was no memory for the messages, so none was sent. They must be.
      static_cast<void>(sleep_for(1ms));
    }
  }
}

std::string_view writer::refusal_for(const fs::error& failure, bool in_doubt) noexcept try {
  if (failure == std::errc::not_enough_memory && !in_doubt) return allocation_failed;
  failing_.store(true, std::memory_order_relaxed);
  if (in_doubt || now() >= quiet_until_) {
    failure_logged_ = true;
    log::error("writes are failing: {}", failure.message());
    quiet_until_ = now() + 10s;
  }
  // The path is for the operator, not for clients.
  const char* const outcome =
      in_doubt ? "the disk failed, and this write may or may not be there after a restart"
               : "the write was not made";
  return *refusals_.insert(fmt::format("MISCONF {}: {}", outcome, failure.code.message())).first;
} catch (const std::bad_alloc&) {
  return in_doubt ? "MISCONF the disk failed, and this write may or may not be there"
                  : allocation_failed;
}

}  // namespace weft::kv
