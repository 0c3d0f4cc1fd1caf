#include "reactor/src/observe/partition_list.hpp"

#include "reactor/src/partition/partition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace weft::detail {

void partition_list::add(partition_set& set, std::string_view name) {
  const std::lock_guard hold(mutex_);
  set.name = name;
  for (int number = 2; !by_name_.emplace(set.name, &set).second; ++number) {
    set.name = fmt::format("{}-{}", name, number);
  }
}

void partition_list::remove(const partition_set& set) noexcept {
  const std::lock_guard hold(mutex_);
  by_name_.erase(set.name);
}

void partition_list::describe(exposition& out, time_point now) const {
  constexpr std::ptrdiff_t most_shown = 5;
  constexpr std::string_view metric = "weft_hot_partition_share";
  out.family(metric, "gauge",
             "The busiest partitions' shares of the time that their set's calls took lately");
  const std::lock_guard hold(mutex_);
  for (const auto& [name, set] : by_name_) {
    std::vector<std::pair<double, std::size_t>> busy;
    double total = 0;
    for (std::size_t index = 0; index < set->partitions.size(); ++index) {
      const auto spent = static_cast<double>(set->partitions[index].load.recent(now).count());
      if (spent > 0) total += busy.emplace_back(spent, index).first;
    }
    const auto shown = busy.begin() + std::min(most_shown, std::ssize(busy));
    std::ranges::partial_sort(busy, shown, std::greater());
    for (const auto& [spent, index] : std::ranges::subrange(busy.begin(), shown)) {
      out.sample(metric, fmt::format("{},partition=\"{}\"", exposition::label("set", name), index),
                 spent / total);
    }
  }
}

}  // namespace weft::detail
