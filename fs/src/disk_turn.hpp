// A scheduling group's limit on its file operations.
#pragma once

#include <weft/core/detail/occupancy.hpp>
#include <weft/core/result.hpp>

#include <cstddef>

namespace weft::fs::detail {

/// A group that has a limit moves at most this much in one operation, or the limit would mean
/// little.
inline constexpr std::size_t largest_limited_transfer = std::size_t{256} << 10;

/// While one lives, the running fiber has one of its group's operations, unless `failure` is set.
class disk_turn {
 public:
  /// Waits for that, if the group has a limit.
  disk_turn() noexcept;
  disk_turn(const disk_turn&) = delete;
  disk_turn& operator=(const disk_turn&) = delete;
  ~disk_turn();

  [[nodiscard]] bool is_limited() const noexcept { return entered_ != nullptr; }

  /// The fiber was cancelled, or its deadline has passed.
  [[nodiscard]] std::error_code failure() const noexcept { return waited_.error(); }

 private:
  weft::detail::occupancy* entered_ = nullptr;
  weft::result<void> waited_;
};

}  // namespace weft::fs::detail
