// A fiber's state flags, reference count and wait generation, in one atomic word.
//
//   bit 0       parked       switched out, in no queue. Whoever clears it must schedule the fiber.
//   bit 1       interrupted  a timer or a cancellation came while the fiber was not parked
//   bit 2       finished     the result is in the record
//   bit 3       joined       the record's `joiner` is set
//   bits 4-15   references
//   bits 16-63  generation   names the present wait
//
//   transition    by                     if                      effect
//   claim(g)      waker, or the fiber    generation == g         generation + 1, parked cleared
//   interrupt     timer, canceller       parked                  parked cleared
//                                        not parked              interrupted set
//   park(g)       the fiber's core,      generation != g         none: the fiber is ready again
//                 after the switch out   interrupted             interrupted cleared: ready again
//                                        otherwise               parked set
//   borrow        a census               parked                  parked cleared, until its park(g)
//   join          the handle's owner     not finished            joined set
//   finish        the fiber                                      finished set, references - 1
//
// Each wait has one claim. A waker takes it to deliver a wake; the fiber takes it to give up after
// a timeout or a cancellation. The loser learns that it lost, and a wake that comes late finds
// another generation and does nothing. An interrupt decides nothing: it makes the fiber look at its
// timer and its cancel node again, so a spurious one is harmless.
//
// One kind of waker may skip the claim: the only holder of a ticket whose fiber cannot give up its
// wait. See `hand_over` in core_base.hpp. The next wait then has the same generation, which is safe
// because no old ticket is left.
//
// No wake is lost, because `park` sets its flag only if neither a claim nor an interrupt came
// first, and both of those clear it if they come second. No fiber runs twice, because only one
// transition can clear the flag, and none can before the switch out is complete.
//
// Every transition is acquire-release: `park` hands the saved context to whoever clears the flag,
// `claim` hands the waker's writes to `claimed`, and `finish` hands the result to `finished`.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace weft::detail {

enum class claim_result : std::uint8_t {
  lost,        ///< The wait was over already.
  won,         ///< The fiber is not parked, and will notice by itself.
  won_parked,  ///< The caller must schedule the fiber.
};

class fiber_state {
 public:
  struct finish_result {
    bool joined;
    bool last_reference;
  };

  /// May only be called before the fiber is launched.
  void set_references(unsigned count) noexcept {
    word_.store(count * one_reference, std::memory_order_relaxed);
  }

  /// May be called by the fiber itself, or by the only waker of a wait that the fiber cannot leave.
  [[nodiscard]] std::uint64_t generation() const noexcept {
    return word_.load(std::memory_order_relaxed) >> generation_shift;
  }

  [[nodiscard]] bool claimed(std::uint64_t generation) const noexcept {
    return word_.load(std::memory_order_acquire) >> generation_shift != generation;
  }

  claim_result claim(std::uint64_t generation) noexcept {
    std::uint64_t word = word_.load(std::memory_order_acquire);
    do {
      if (word >> generation_shift != generation) return claim_result::lost;
    } while (!replace(word, (word + one_generation) & ~parked_bit));
    return (word & parked_bit) != 0 ? claim_result::won_parked : claim_result::won;
  }

  /// True if the caller must schedule the fiber.
  [[nodiscard]] bool interrupt() noexcept {
    std::uint64_t word = word_.load(std::memory_order_relaxed);
    while (!replace(word, (word & parked_bit) != 0 ? word & ~parked_bit : word | interrupted_bit)) {
    }
    return (word & parked_bit) != 0;
  }

  /// False if the fiber is ready again, and the caller must schedule it.
  [[nodiscard]] bool park(std::uint64_t generation) noexcept {
    std::uint64_t word = word_.load(std::memory_order_relaxed);
    do {
      if (word >> generation_shift != generation) return false;
    } while (!replace(word,
                      (word & interrupted_bit) != 0 ? word & ~interrupted_bit : word | parked_bit));
    return (word & interrupted_bit) == 0;
  }

  /// Clears the parked flag, so that the caller holds the fiber and may inspect it. Returns the
  /// generation with which to `park` it again, or nothing if it was not parked.
  [[nodiscard]] std::optional<std::uint64_t> borrow() noexcept {
    const std::uint64_t word = word_.fetch_and(~parked_bit, std::memory_order_acq_rel);
    if ((word & parked_bit) == 0) return std::nullopt;
    return word >> generation_shift;
  }

  /// False if the fiber has finished, and will not wake the joiner.
  [[nodiscard]] bool join() noexcept {
    return (word_.fetch_add(joined_bit, std::memory_order_acq_rel) & finished_bit) == 0;
  }

  [[nodiscard]] finish_result finish() noexcept {
    const auto word = word_.fetch_add(finished_bit - one_reference, std::memory_order_acq_rel);
    return {.joined = (word & joined_bit) != 0, .last_reference = is_last(word)};
  }

  [[nodiscard]] bool finished() const noexcept {
    return (word_.load(std::memory_order_acquire) & finished_bit) != 0;
  }

  void retain() noexcept { word_.fetch_add(one_reference, std::memory_order_relaxed); }

  /// True if that was the last reference.
  [[nodiscard]] bool release() noexcept {
    return is_last(word_.load(std::memory_order_acquire)) ||
           is_last(word_.fetch_sub(one_reference, std::memory_order_acq_rel));
  }

 private:
  static constexpr std::uint64_t parked_bit = 1;
  static constexpr std::uint64_t interrupted_bit = 2;
  static constexpr std::uint64_t finished_bit = 4;
  static constexpr std::uint64_t joined_bit = 8;
  static constexpr std::uint64_t one_reference = 16;
  static constexpr unsigned generation_shift = 16;
  static constexpr std::uint64_t one_generation = std::uint64_t{1} << generation_shift;

  static bool is_last(std::uint64_t word) noexcept {
    return (word & (one_generation - one_reference)) == one_reference;
  }

  bool replace(std::uint64_t& expected, std::uint64_t desired) noexcept {
    return word_.compare_exchange_weak(expected, desired, std::memory_order_acq_rel,
                                       std::memory_order_acquire);
  }

  std::atomic<std::uint64_t> word_{0};
};

}  // namespace weft::detail
