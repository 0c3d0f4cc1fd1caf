// A hash table of records by key, made for looking up many keys at once: `prefetch_slot` and then
// `prefetch_record` let the cache misses of a whole pipeline overlap. Records never move.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::kv {

/// Open addressing with linear probing. A `Record` has a `key`.
template <class Record>
class key_index {
 public:
  static std::size_t hash_of(std::string_view key) noexcept {
    return std::hash<std::string_view>()(key);
  }

  void prefetch_slot(std::size_t hash) const noexcept { __builtin_prefetch(&slots_[wrap(hash)]); }

  void prefetch_record(std::size_t hash) const noexcept {
    std::size_t at = wrap(hash);
    while (slots_[at].record && slots_[at].hash != hash) at = wrap(at + 1);
    if (const Record* found = slots_[at].record.get()) {
      __builtin_prefetch(found);
      __builtin_prefetch(reinterpret_cast<const char*>(found + 1) - 1);
    }
  }

  [[nodiscard]] Record* find(std::string_view key) const noexcept {
    return slots_[locate(key, hash_of(key))].record.get();
  }

  /// The key must be new.
  Record& insert(std::unique_ptr<Record> record) {
    if (4 * (size_ + 1) > 3 * slots_.size()) resize(2 * slots_.size());
    const std::size_t hash = hash_of(record->key);
    slot& into = slots_[locate(record->key, hash)];
    into = {hash, std::move(record)};
    ++size_;
    return *into.record;
  }

  /// The key must be there. It may be the record's own.
  void erase(std::string_view key) {
    std::size_t gap = locate(key, hash_of(key));
    slots_[gap].record.reset();
    // Those behind the gap move up, unless that would put them before their own places.
    for (std::size_t at = wrap(gap + 1); slots_[at].record; at = wrap(at + 1)) {
      if (wrap(at - slots_[at].hash) >= wrap(at - gap))
        slots_[std::exchange(gap, at)] = std::move(slots_[at]);
    }
    if (8 * --size_ < slots_.size() && slots_.size() > fewest_slots) resize(slots_.size() / 2);
  }

 private:
  static constexpr std::size_t fewest_slots = 2;

  struct slot {
    std::size_t hash = 0;
    std::unique_ptr<Record> record;
  };

  [[nodiscard]] std::size_t wrap(std::size_t position) const noexcept {
    return position & (slots_.size() - 1);
  }

  /// The key's slot, or the empty one where it would go.
  [[nodiscard]] std::size_t locate(std::string_view key, std::size_t hash) const noexcept {
    std::size_t at = wrap(hash);
    while (slots_[at].record && (slots_[at].hash != hash || slots_[at].record->key != key))
      at = wrap(at + 1);
    return at;
  }

  void resize(std::size_t count) {
    for (slot& each : std::exchange(slots_, std::vector<slot>(count))) {
      if (!each.record) continue;
      slot& into = slots_[locate(each.record->key, each.hash)];
      into = std::move(each);
    }
  }

  std::vector<slot> slots_ = std::vector<slot>(fewest_slots);
  std::size_t size_ = 0;
};

}  // namespace weft::kv
