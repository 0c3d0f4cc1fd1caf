#include "kv/commands/pipeline.hpp"

#include <algorithm>

namespace weft::kv {

operation& pipeline::add(action what, std::string_view name) {
  const key_position position = position_of(name);
  operation& added = add_for_shard(what, client_.database, shard_at(position, shard_count_));
  added.subject.name = name;
  added.subject.position = position;
  return added;
}

operation& pipeline::add_for_shard(action what, std::uint8_t database, unsigned shard) {
  return operations_.emplace_back(what, database, shard);
}

void pipeline::add_pending(pending_reply::role is, reply_writer write) {
  pending_.push_back({is, client_.spoken, write, operations_.size(), ready_.text().size()});
}

void pipeline::reply_later(reply_writer write) {
  add_pending(pending_reply::role::command, write);
}

reply_buffer& pipeline::reply_now() noexcept {
  reply_buffer& target = pending_.empty() ? out_ : ready_;
  target.spoken = client_.spoken;
  return target;
}

void pipeline::begin_transaction(std::size_t count) {
  transaction_start_ = pending_.size();
  add_pending(pending_reply::role::begin, nullptr);
  reply_now().array(count);
}

void pipeline::end_transaction() {
  const std::size_t first =
      std::exchange(pending_[transaction_start_].operations_end, operations_.size());
  add_pending(pending_reply::role::end, nullptr);
  const auto own = std::span(operations_).subspan(first);
  need greatest = need::reading;
  for (const operation& each : own) greatest = std::max(greatest, each.needs);
  for (operation& each : own) each.needs = greatest;
  indivisible_ |= greatest != need::reading && own.size() > 1;
}

words pipeline::keep(std::vector<std::string> texts) {
  kept_words& kept = kept_.emplace_front(kept_words{std::move(texts), {}});
  kept.views.assign(kept.texts.begin(), kept.texts.end());
  return kept.views;
}

bool pipeline::run(const watch_set* guard) {
  if (pending_.empty()) return true;
  batch work{.operations = operations_, .indivisible = indivisible_, .guard = guard};
  store_.execute(work, scratch_);
  const bool all_done = write_replies(work);
  clear();
  return all_done;
}

bool pipeline::write_replies(const batch& done) {
  using role = pending_reply::role;
  bool all_done = true;
  bool skipping = false;  // the rest of a transaction that was not done
  std::size_t operations_used = 0;
  std::size_t ready_used = 0;
  for (const pending_reply& each : pending_) {
    if (!skipping && each.ready_end > ready_used) {
      out_.append_text(ready_.text().substr(ready_used, each.ready_end - ready_used));
    }
    ready_used = each.ready_end;
    const auto answers = done.operations.first(each.operations_end).subspan(operations_used);
    if (each.is != role::begin) operations_used = each.operations_end;
    if (each.is == role::end) skipping = false;
    if (each.is == role::end || skipping) continue;

    out_.spoken = each.spoken;
    const bool refused = !answers.empty() && answers.front().refused;
    if (refused) {
      out_.error(done.refusal);
    } else if (each.is == role::begin) {
      if (done.aborted) out_.null_array();
    } else if (std::ranges::count(answers, verdict::no_memory, &operation::answer) > 0) {
      out_.error(allocation_failed);
    } else {
      each.write(answers, out_);
    }
    skipping = each.is == role::begin && (refused || done.aborted);
    all_done &= !skipping;
  }
  out_.append_text(ready_.text().substr(ready_used));
  return all_done;
}

void pipeline::clear() {
  // A connection that is back to short pipelines does not keep the memory of a long one, and none
  // keeps that of a huge command.
  constexpr std::size_t usual_length = 64;
  const std::size_t worth_keeping =
      std::min(4 * std::max(operations_.size(), usual_length), most_operations);
  operations_.clear();
  pending_.clear();
  if (operations_.capacity() > worth_keeping) operations_.shrink_to_fit();
  if (pending_.capacity() > worth_keeping) pending_.shrink_to_fit();
  ready_.clear();
  indivisible_ = false;
  kept_.clear();
  listings_.clear();
}

}  // namespace weft::kv
