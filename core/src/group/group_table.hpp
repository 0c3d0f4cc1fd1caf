// A runtime's scheduling groups. Any thread may use it.
//
// Groups are added under `adding_`, and never removed. The release store of `size_` publishes a
// group's name to whoever finds its index below that size.
#pragma once

#include <weft/core/detail/occupancy.hpp>
#include <weft/core/scheduling_group.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

namespace weft::detail {

class group_table {
 public:
  struct entry {
    std::string name;
    relaxed<unsigned> shares;
    alignas(cache_line) occupancy file_operations;
  };

  group_table();

  // These two throw `std::invalid_argument`.
  group_index find_or_add(std::string_view name, const std::optional<group_options>& options);
  void set_shares(group_index group, unsigned shares);

  /// Returns `group`, or throws `std::invalid_argument` if there is no such group.
  [[nodiscard]] group_index checked(group_index group) const;

  [[nodiscard]] group_index size() const noexcept { return size_.load(std::memory_order_acquire); }
  [[nodiscard]] entry& operator[](group_index group) noexcept { return entries_[group]; }

  /// It counts the times that a background fiber has been lifted: see lock_holder.hpp.
  alignas(cache_line) std::atomic<std::uint64_t> lifts{0};

 private:
  std::array<entry, most_groups> entries_;
  std::atomic<group_index> size_{first_named_index};
  spin_lock adding_;
};

}  // namespace weft::detail
