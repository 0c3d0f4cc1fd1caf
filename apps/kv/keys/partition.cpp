#include "kv/keys/partition.hpp"

#include <algorithm>
#include <new>
#include <tuple>
#include <utility>

namespace weft::kv {
namespace {

constexpr std::size_t largest_buffer = std::size_t{0xffffffff} * alignof(entry);

constexpr std::size_t with_room_to_grow(std::size_t bytes) noexcept {
  return bytes + bytes / 4 + 64;
}

/// As `realloc`, which can grow a large buffer without copying it.
char* reallocate(char* old, std::size_t capacity) {
  void* const made = capacity <= largest_buffer ? std::realloc(old, capacity) : nullptr;
  if (made == nullptr) throw std::bad_alloc();
  return static_cast<char*>(made);
}

}  // namespace

partition::~partition() {
  for (const slot& each : slots_) {
    if (!each.empty() && entry_of(each).data_size == entry::in_blob) {
      intrusive_ptr_release(entry_of(each).held().shared);
    }
  }
}

void partition::prefetch_slot(const key& wanted) const noexcept {
  __builtin_prefetch(slots_.data() + home_of(wanted.tag()));
}

void partition::prefetch_entry(const key& wanted) const noexcept {
  if (size_ == 0) return;
  std::size_t at = home_of(wanted.tag());
  while (!slots_[at].empty() && slots_[at].tag != wanted.tag()) at = after(at);
  if (slots_[at].empty()) return;
  const entry& found = entry_of(slots_[at]);
  __builtin_prefetch(&found);
  __builtin_prefetch(found.bytes() + wanted.name.size() + 15);
}

std::size_t partition::locate(const key& wanted) const noexcept {
  std::size_t at = home_of(wanted.tag());
  while (!slots_[at].empty() &&
         (slots_[at].tag != wanted.tag() || entry_of(slots_[at]).name() != wanted.name)) {
    at = after(at);
  }
  return at;
}

entry* partition::find(const key& wanted) const noexcept {
  if (size_ == 0) return nullptr;
  const slot& found = slots_[locate(wanted)];
  return found.empty() ? nullptr : &entry_of(found);
}

void partition::put(const key& named, const content& held, log_mark mark, tally& sums) {
  blob::pointer shared;
  if (held.data.size() > entry::longest_packed) {
    shared = held.shared != nullptr ? held.shared : blob::copy_of(held.data);
  }

  const std::size_t size = entry::size_for(named.name.size(), held.data.size());
  entry* target = find(named);
  if (target != nullptr && target->size() == size) {
    retire(*target, sums);
  } else {
    make_room(target == nullptr ? 1 : 0, size);
    slot& own = slots_[locate(named)];
    if (!own.empty()) retire(entry_of(own), sums);
    own = {named.tag(), static_cast<std::uint32_t>(used_bytes_ / alignof(entry))};
    used_bytes_ += size;
    target = &entry_of(own);
    std::ranges::copy(named.name, reinterpret_cast<char*>(target + 1));
  }

  *target = {.expires_at = held.expires_at,
             .name_size = static_cast<std::uint32_t>(named.name.size()),
             .data_size = shared ? entry::in_blob : static_cast<std::uint16_t>(held.data.size()),
             .mark = mark};
  char* const data = reinterpret_cast<char*>(target + 1) + named.name.size();
  if (const blob* const owned = shared.detach()) {
    std::memcpy(data, static_cast<const void*>(&owned), sizeof(void*));
  } else {
    std::ranges::copy(held.data, data);
  }
  ++size_;
  live_bytes_ += size;
  sums.count(*target, 1);
  note_expiry(held.expires_at);
}

void partition::promise(const key& named, const entry* present, std::size_t data_size) {
  const std::size_t size = entry::size_for(named.name.size(), data_size);
  if (present != nullptr && present->size() == size) return;
  promised_keys_ += present == nullptr ? 1 : 0;
  promised_bytes_ += size;
  make_room(promised_keys_, promised_bytes_);
}

void partition::make_room(std::size_t keys, std::size_t bytes) {
  if (4 * (size_ + keys) > 3 * slots_.size()) resize_slots(2 * (size_ + keys));
  if (used_bytes_ + bytes <= capacity_) return;
  if (used_bytes_ - live_bytes_ > live_bytes_ / 8) {
    return repack(with_room_to_grow(live_bytes_ + bytes));
  }
  const std::size_t capacity = with_room_to_grow(used_bytes_ + bytes);
  char* const grown = reallocate(buffer_.get(), capacity);
  std::ignore = buffer_.release();
  buffer_.reset(grown);
  capacity_ = capacity;
}

void partition::resize_slots(std::size_t count) {
  for (const slot& each : std::exchange(slots_, std::vector<slot>(count))) {
    if (each.empty()) continue;
    std::size_t at = home_of(each.tag);
    while (!slots_[at].empty()) at = after(at);
    slots_[at] = each;
  }
}

void partition::repack(std::size_t capacity) {
  decltype(buffer_) packed(reallocate(nullptr, capacity));
  used_bytes_ = 0;
  for (slot& each : slots_) {
    if (each.empty()) continue;
    const entry& moved = entry_of(each);
    std::memcpy(packed.get() + used_bytes_, &moved, moved.size());
    each.place = static_cast<std::uint32_t>(used_bytes_ / alignof(entry));
    used_bytes_ += moved.size();
  }
  buffer_ = std::move(packed);
  capacity_ = capacity;
}

void partition::tidy() noexcept {
  promised_keys_ = promised_bytes_ = 0;
  if (size_ == 0) {
    slots_ = decltype(slots_)();
    buffer_.reset();
    used_bytes_ = capacity_ = 0;
    earliest_expiry_ = end_of_time;
    return;
  }
  try {
    if (capacity_ > live_bytes_ + live_bytes_ / 2 + 256) repack(live_bytes_ + live_bytes_ / 16);
    if (slots_.size() > 4 * size_ + 8) resize_slots(2 * size_);
  } catch (const std::bad_alloc&) {  // It stays as large as it is.
  }
}

/// Takes an entry out of the sums, and lets go of its blob.
void partition::retire(const entry& old, tally& sums) noexcept {
  sums.count(old, -1);
  --size_;
  live_bytes_ -= old.size();
  if (blob* const shared = old.held().shared) intrusive_ptr_release(shared);
}

void partition::erase(const key& named, tally& sums) noexcept {
  if (size_ == 0) return;
  if (const std::size_t at = locate(named); !slots_[at].empty()) erase_at(at, sums);
}

void partition::erase_at(std::size_t gap, tally& sums) noexcept {
  retire(entry_of(slots_[gap]), sums);
  const auto distance = [this](std::size_t from, std::size_t to) {
    return to >= from ? to - from : to + slots_.size() - from;
  };
  // The slots behind the gap move up, unless that would put them before their homes.
  for (std::size_t at = after(gap); !slots_[at].empty(); at = after(at)) {
    if (distance(home_of(slots_[at].tag), at) >= distance(gap, at)) {
      slots_[std::exchange(gap, at)] = slots_[at];
    }
  }
  slots_[gap] = {};
}

void partition::retime(const key& named, wall_time expires_at, tally& sums) noexcept {
  entry* const found = find(named);
  if (found == nullptr) return;
  sums.count(*found, -1);
  found->expires_at = expires_at;
  sums.count(*found, 1);
  note_expiry(expires_at);
}

void partition::note_expiry(wall_time expires_at) noexcept {
  if (expires_at != no_expiry) earliest_expiry_ = std::min(earliest_expiry_, expires_at);
}

wall_time partition::sweep_due(wall_time now) const noexcept {
  const bool clock_was_set_back = now < swept_at_;
  return clock_was_set_back ? earliest_expiry_ : std::max(earliest_expiry_, rests_until_);
}

void partition::sweep(wall_time now, tally& sums) noexcept {
  earliest_expiry_ = end_of_time;
  for (std::size_t at = 0; at < slots_.size(); ++at) {
    while (!slots_[at].empty() && has_expired(entry_of(slots_[at]).expires_at, now)) {
      erase_at(at, sums);
    }
    if (!slots_[at].empty()) note_expiry(entry_of(slots_[at]).expires_at);
  }
  // At this pace, all partitions together read at most four million living keys in a second.
  constexpr std::size_t keys_per_ms = 4;
  swept_at_ = now;
  rests_until_ = now + static_cast<wall_time>(size_ / keys_per_ms);
  tidy();
}

}  // namespace weft::kv
