// How much memory the keys and the clients' commands take, and may take.
//
// The counters are shared by all cores, and order nothing. Small amounts are not published, so a
// limit can be passed by a little for each connection. The limits leave room for that.
#pragma once

#include <weft/core/event.hpp>

#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>

namespace weft::kv {

/// On its way to the disk, a command is in the input buffer, staged, in a record and in a frame.
inline constexpr std::size_t copies_of_a_command = 4;

struct memory_limits {
  static constexpr std::int64_t none = std::numeric_limits<std::int64_t>::max();

  /// `asked` is the operator's limit for keys, where 0 means none. `available` is what the process
  /// can have. By default the keys get half of that, since they take more than is counted for them,
  /// and half of the rest is for large commands.
  static memory_limits choose(std::optional<std::int64_t> asked,
                              std::optional<std::int64_t> available) noexcept;

  std::int64_t keys = none;
  std::int64_t keys_and_claims = none;
};

class memory_budget {
 public:
  /// Memory that one connection holds for a while.
  class claim {
   public:
    explicit claim(memory_budget& budget) noexcept : budget_(budget) {}
    claim(const claim&) = delete;
    claim& operator=(const claim&) = delete;
    ~claim() { static_cast<void>(resize(0)); }

    /// False, with the claim as it was, if there is no room. A small claim is free.
    [[nodiscard]] bool resize(std::size_t bytes) noexcept {
      const auto counted = static_cast<std::int64_t>(bytes / unit * unit);
      return counted == held_ || change_to(counted);
    }

   private:
    static constexpr std::size_t unit = std::size_t{512} << 10;

    bool change_to(std::int64_t bytes) noexcept;

    memory_budget& budget_;
    std::int64_t held_ = 0;
  };

  /// Room that one connection has been given for keys that it is about to store.
  class growth {
   public:
    explicit growth(memory_budget& budget) noexcept : budget_(budget) {}
    growth(const growth&) = delete;
    growth& operator=(const growth&) = delete;
    ~growth() { clear(); }

    /// False if the keys would then be past their limit.
    [[nodiscard]] bool add(std::size_t bytes) noexcept;
    void clear() noexcept;

   private:
    memory_budget& budget_;
    std::int64_t published_ = 0;
    std::int64_t unpublished_ = 0;
  };

  explicit memory_budget(memory_limits limits) noexcept : limits_(limits) {}

  [[nodiscard]] const memory_limits& limits() const noexcept { return limits_; }
  [[nodiscard]] std::int64_t used_by_keys() const noexcept {
    return keys_.load(std::memory_order_relaxed);
  }

  /// Whether the keys may grow by that much.
  [[nodiscard]] bool admits(std::size_t bytes) const noexcept {
    return used_by_keys() + growing_.load(std::memory_order_relaxed) +
               static_cast<std::int64_t>(bytes) <=
           limits_.keys;
  }

  void keys_changed(std::int64_t bytes) noexcept;

  /// Until the fiber is cancelled: hands the allocator's free pages back to the kernel, whenever
  /// much memory has come and gone.
  void return_free_memory();

 private:
  void note_turnover(std::int64_t bytes) noexcept;

  memory_limits limits_;
  std::atomic<std::int64_t> keys_{0};
  std::atomic<std::int64_t> growing_{0};
  std::atomic<std::int64_t> claimed_{0};
  std::atomic<std::int64_t> turnover_{0};
  event much_turnover_;
};

}  // namespace weft::kv
