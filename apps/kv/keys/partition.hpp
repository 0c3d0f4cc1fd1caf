// A hash table for one 1,024th of a database's keys.
//
// Its entries are packed into one buffer, so a small key costs little more than its bytes. New
// entries go to the end, and the buffer is packed again when it is full or largely dead. That gives
// memory back in whole pages, whichever keys were deleted, and takes little time, because a
// partition is small. The slots use linear probing, and a higher tag has a later home.
#pragma once

#include "kv/keys/entry.hpp"
#include "kv/keys/key.hpp"

#include <cstdlib>
#include <memory>
#include <vector>

namespace weft::kv {

/// The members that change the keys keep `sums` up to date, and may move any entry.
class partition {
 public:
  partition() noexcept = default;
  partition(const partition&) = delete;
  partition& operator=(const partition&) = delete;
  ~partition();

  /// For many keys, call the first for all of them and then the second, so that their cache misses
  /// overlap.
  void prefetch_slot(const key& wanted) const noexcept;
  void prefetch_entry(const key& wanted) const noexcept;

  /// Also finds a key that has expired and is still to be removed.
  [[nodiscard]] entry* find(const key& wanted) const noexcept;

  /// If it throws `std::bad_alloc`, nothing has changed.
  void put(const key& named, const content& held, log_mark mark, tally& sums);

  /// Makes room, so that a later `put` of data of that size will allocate nothing, if long data is
  /// in a blob already. `present` is what `find` gives. Promises add up, and last until `tidy`.
  void promise(const key& named, const entry* present, std::size_t data_size);

  /// These do nothing if there is no such key.
  void erase(const key& named, tally& sums) noexcept;
  void retime(const key& named, wall_time expires_at, tally& sums) noexcept;

  /// Gives back memory that is no longer needed.
  void tidy() noexcept;

  /// `sweep` is worth calling once the clock is past this. A sweep reads every entry, so a large
  /// partition rests for longer between two.
  [[nodiscard]] wall_time sweep_due(wall_time now) const noexcept;

  /// Removes the keys that have expired.
  void sweep(wall_time now, tally& sums) noexcept;

  /// Calls `visit(tag, entry)` for each key whose tag is from `lowest` to `highest`.
  void for_each(std::uint32_t lowest, std::uint32_t highest, const auto& visit) const {
    // A key lies at its home or in the unbroken run of slots after it.
    const std::size_t homes = home_of(highest) - home_of(lowest);
    for (std::size_t step = 0, at = home_of(lowest); step < slots_.size(); ++step, at = after(at)) {
      const slot& each = slots_[at];
      if (each.empty() && step >= homes) break;
      if (!each.empty() && each.tag >= lowest && each.tag <= highest)
        visit(each.tag, entry_of(each));
    }
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  struct slot {
    [[nodiscard]] bool empty() const noexcept { return place == nowhere; }

    std::uint32_t tag = 0;
    std::uint32_t place = nowhere;  ///< The entry's offset, in units of its alignment.
  };

  struct free_buffer {
    void operator()(char* memory) const noexcept { std::free(memory); }
  };

  static constexpr std::uint32_t nowhere = 0xffffffff;

  [[nodiscard]] std::size_t home_of(std::uint32_t tag) const noexcept {
    return tag * slots_.size() >> tag_bits;
  }
  [[nodiscard]] std::size_t after(std::size_t at) const noexcept {
    return at + 1 == slots_.size() ? 0 : at + 1;
  }
  [[nodiscard]] entry& entry_of(const slot& full) const noexcept {
    return *reinterpret_cast<entry*>(buffer_.get() + full.place * alignof(entry));
  }

  /// The key's slot, or the empty one where it would go. There must be slots.
  [[nodiscard]] std::size_t locate(const key& wanted) const noexcept;

  void make_room(std::size_t keys, std::size_t bytes);
  void resize_slots(std::size_t count);
  void repack(std::size_t capacity);
  void retire(const entry& old, tally& sums) noexcept;
  void erase_at(std::size_t gap, tally& sums) noexcept;
  void note_expiry(wall_time expires_at) noexcept;

  std::vector<slot> slots_;
  std::unique_ptr<char, free_buffer> buffer_;
  std::size_t size_ = 0;
  std::size_t live_bytes_ = 0;
  std::size_t used_bytes_ = 0;
  std::size_t capacity_ = 0;
  std::size_t promised_keys_ = 0;
  std::size_t promised_bytes_ = 0;
  wall_time earliest_expiry_ = end_of_time;  // may be earlier than any key's
  wall_time swept_at_ = 0;
  wall_time rests_until_ = 0;
};

}  // namespace weft::kv
