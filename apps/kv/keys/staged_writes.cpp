#include "kv/keys/staged_writes.hpp"

#include <algorithm>
#include <utility>

namespace weft::kv {

std::size_t staged_writes::locate(const key& wanted) const noexcept {
  const std::size_t mask = index_.size() - 1;
  std::size_t at = wanted.position & mask;
  while (index_[at] != 0 && writes_[index_[at] - 1].subject != wanted) at = (at + 1) & mask;
  return at;
}

const staged_writes::write* staged_writes::find_write(const key& wanted) const noexcept {
  const std::uint32_t found = writes_.empty() ? 0 : index_[locate(wanted)];
  return found != 0 ? &writes_[found - 1] : nullptr;
}

void staged_writes::grow_index() {
  constexpr std::size_t fewest_slots = 64;
  index_ = std::vector<std::uint32_t>(std::max(2 * index_.size(), fewest_slots));
  std::uint32_t count = 0;
  for (const write& each : writes_) index_[locate(each.subject)] = ++count;
}

const database& staged_writes::under(std::uint8_t number) const noexcept {
  return flushed(number) ? databases_[number].replacement : base_.at(number);
}

std::optional<content> staged_writes::find(const key& wanted) const noexcept {
  if (const write* staged = find_write(wanted); staged != nullptr && counts(*staged)) {
    return staged->exists ? std::optional(staged->held()) : std::nullopt;
  }
  const entry* const stored = under(wanted.database).find(wanted);
  return stored != nullptr ? std::optional(stored->held()) : std::nullopt;
}

std::int64_t staged_writes::key_count(std::uint8_t number) const noexcept {
  return under(number).sums().keys + databases_[number].more_keys;
}

std::int64_t staged_writes::expiring_count(std::uint8_t number) const noexcept {
  return under(number).sums().expiring + databases_[number].more_expiring;
}

bool staged_writes::affects(const key& named) const noexcept {
  return find_write(named) != nullptr ||
         (flushed(named.database) && base_.at(named.database).find(named) != nullptr);
}

/// Finds or adds the key's write, and sets all of it but the data. `stored` is what is under it.
staged_writes::write& staged_writes::change(const key& named, const entry* stored, bool exists,
                                            wall_time expires_at) {
  if (2 * writes_.size() >= index_.size()) grow_index();
  staged_database& own = databases_[named.database];
  std::uint32_t& slot = index_[locate(named)];
  if (slot == 0) {
    writes_.push_back({.subject = named,
                       .expires_at = stored != nullptr ? stored->expires_at : no_expiry,
                       .exists = stored != nullptr,
                       .flushes_before = own.flushes});
    slot = static_cast<std::uint32_t>(writes_.size());
  }
  write& staged = writes_[slot - 1];
  if (!counts(staged)) staged = {.subject = named, .flushes_before = own.flushes};

  own.more_keys += int{exists} - int{staged.exists};
  own.more_expiring += int{expires_at != no_expiry} - int{staged.expires_at != no_expiry};
  staged.exists = exists;
  staged.expires_at = expires_at;
  return staged;
}

void staged_writes::put(const key& named, const content& held) {
  value data;
  held.copy_data_to(data);  // This comes first, since `held` may be what is about to move.
  database& target =
      flushed(named.database) ? databases_[named.database].replacement : base_.at(named.database);
  const entry* const stored = target.find(named);
  write& staged = change(named, stored, true, held.expires_at);
  staged.data = std::move(data);
  staged.data_changed = true;
  target.promise(named, stored, held.data.size());
}

void staged_writes::erase(const key& named) {
  change(named, under(named.database).find(named), false, no_expiry).data = {};
}

void staged_writes::retime(const key& named, const content& present, wall_time expires_at) {
  value data;
  present.copy_data_to(data);
  change(named, under(named.database).find(named), true, expires_at).data = std::move(data);
}

void staged_writes::flush(std::uint8_t number) noexcept {
  databases_[number] = {.flushes = databases_[number].flushes + 1,
                        .replacement = database(base_.at(number).range())};
}

void staged_writes::commit(log_mark mark) noexcept {
  for (std::uint8_t number = 0; number < database_count; ++number) {
    if (flushed(number)) base_.flush(number, std::move(databases_[number].replacement));
  }
  for (const write& each : writes_) {
    // A write that a flush has undone must still be told to the key's watchers.
    if (!each.exists || !counts(each)) {
      base_.erase(each.subject);
    } else if (each.data_changed) {
      base_.put(each.subject, each.held(), mark);
    } else {
      base_.retime(each.subject, each.expires_at);
    }
  }
  discard();
}

void staged_writes::discard() noexcept {
  for (const write& each : writes_) base_.settle(each.subject);
  for (staged_database& each : databases_) each = {};

  // The memory of an unusually large group is not kept.
  constexpr std::size_t usual_writes = 4096;
  if (writes_.size() > usual_writes) {
    writes_ = decltype(writes_)();
    index_ = decltype(index_)();
  }
  // Taking them out last first leaves the probes of the others as they were.
  for (; !writes_.empty(); writes_.pop_back()) index_[locate(writes_.back().subject)] = 0;
}

}  // namespace weft::kv
