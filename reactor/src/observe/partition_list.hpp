// The `partitioned<T>`s of one runtime, for its metrics. Any thread may use it.
#pragma once

#include <weft/core/time.hpp>
#include "reactor/src/observe/exposition.hpp"

#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace weft::detail {

struct partition_set;

class partition_list {
 public:
  /// Gives `set` that name, with a number after it if another set has it.
  void add(partition_set& set, std::string_view name);
  void remove(const partition_set& set) noexcept;

  /// Writes the busiest partitions of each set.
  void describe(exposition& out, time_point now) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, const partition_set*> by_name_;
};

}  // namespace weft::detail
