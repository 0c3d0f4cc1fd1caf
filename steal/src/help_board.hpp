// The cores that need help from beyond their neighbourhood, as one bit each.
//
// A core goes on the board when it has a backlog or is stuck, and no neighbour is free to help, and
// also when it has been stuck for long. It stays there until a helper finds nothing to do for it,
// so under even load the board is seldom written. Every access is sequentially consistent, for
// neighbourhood.hpp's protocol.
#pragma once

#include <weft/core/detail/spin_lock.hpp>

#include <atomic>
#include <bit>
#include <cstdint>
#include <vector>

namespace weft::detail {

class help_board {
 public:
  explicit help_board(unsigned cores) : words_((cores + per_word - 1) / per_word) {}

  void add(unsigned core) noexcept {
    std::atomic<std::uint64_t>& word = words_[core / per_word].bits;
    if ((word.load() & bit_of(core)) == 0) word.fetch_or(bit_of(core));
  }

  /// The caller must look at the core again afterwards, and add it if it needs help after all.
  void remove(unsigned core) noexcept { words_[core / per_word].bits.fetch_and(~bit_of(core)); }

  /// Calls `done(core)` for the cores on the board, from about `start` on, until it returns true.
  bool any_of(unsigned start, const auto& done) const noexcept {
    const auto turn = static_cast<int>(start % per_word);
    for (std::size_t step = 0; step < words_.size(); ++step) {
      const std::size_t index = (start / per_word + step) % words_.size();
      for (auto bits = std::rotr(words_[index].bits.load(), turn); bits != 0; bits &= bits - 1) {
        const auto place = static_cast<unsigned>(std::countr_zero(bits) + turn) % per_word;
        if (done(static_cast<unsigned>(index) * per_word + place)) return true;
      }
    }
    return false;
  }

 private:
  static constexpr unsigned per_word = 64;

  struct alignas(cache_line) line {
    std::atomic<std::uint64_t> bits{0};
  };

  static std::uint64_t bit_of(unsigned core) noexcept {
    return std::uint64_t{1} << core % per_word;
  }

  std::vector<line> words_;
};

}  // namespace weft::detail
