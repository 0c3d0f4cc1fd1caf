// The parts of `partitioned<T>` that are not templates.
#pragma once

#include <weft/core/detail/function_ref.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace weft::detail {

enum class access_kind : std::uint8_t { write, read };

struct partition_set;

/// The leases of some partitions. All its members are for fibers.
class partition_table {
 public:
  /// Throws `std::invalid_argument` if `count` is out of range.
  partition_table(unsigned count, std::string_view name);
  partition_table(const partition_table&) = delete;
  partition_table& operator=(const partition_table&) = delete;
  ~partition_table();

  /// Runs `work`, which must not throw, with that access to one partition.
  void call(unsigned index, access_kind kind, function_ref<void()> work) const;

  /// Runs `work(place)` with that access to the partition `indices[place]`, for each place. The
  /// indices must ascend. If any calls throw, the exception of the first place is rethrown.
  void call_each(std::span<const unsigned> indices, access_kind kind,
                 function_ref<void(std::size_t)> work) const;

  /// Stops the program if the caller is no fiber, or if a call can be seen to be in progress.
  void check_destruction() const noexcept;

 private:
  std::unique_ptr<partition_set> set_;
};

[[noreturn]] void refuse_missing_partition() noexcept;

}  // namespace weft::detail
