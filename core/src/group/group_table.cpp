#include "core/src/group/group_table.hpp"

#include "core/src/observe/diagnostic_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>

namespace weft::detail {
namespace {

/// With two, the disk has the next operation when one ends.
constexpr std::size_t background_file_operations = 2;

constexpr std::size_t longest_group_name = 64;

void check_shares(unsigned shares) {
  if (shares >= 1 && shares <= most_shares) return;
  throw std::invalid_argument(
      fmt::format("a scheduling group has from 1 to {} shares, not {}", most_shares, shares));
}

}  // namespace

group_table::group_table() {
  entries_[default_index].name = "default";
  entries_[default_index].shares = group_options().shares;
  entries_[background_index].name = "background";
  entries_[background_index].file_operations.set_limit(background_file_operations);
}

group_index group_table::find_or_add(std::string_view name,
                                     const std::optional<group_options>& options) {
  const group_options chosen = options.value_or(group_options());
  check_shares(chosen.shares);
  if (name.empty() || name.size() > longest_group_name ||
      !std::ranges::all_of(name, [](char each) { return each >= ' ' && each <= '~'; })) {
    throw std::invalid_argument(fmt::format(
        "a scheduling group's name is 1 to {} characters of printable ASCII, not \"{}\"",
        longest_group_name, escaped(name)));
  }
  std::string kept(name);
  std::unique_lock held(adding_);
  group_index group = 0;
  while (group < size() && entries_[group].name != name) ++group;
  if (group < first_named_index) {
    throw std::invalid_argument(
        fmt::format("the name \"{0}\" is taken: use weft::{0}_group for that group", name));
  }
  if (group == most_groups) {
    throw std::invalid_argument(
        fmt::format("no room for the scheduling group \"{}\": a runtime has at most {} of your own",
                    name, most_groups - first_named_index));
  }
  if (options || group == size()) entries_[group].shares = chosen.shares;
  if (group == size()) {
    entries_[group].name.swap(kept);
    size_.store(static_cast<group_index>(group + 1), std::memory_order_release);
  }
  held.unlock();
  if (options) entries_[group].file_operations.set_limit(chosen.most_file_operations);
  return group;
}

void group_table::set_shares(group_index group, unsigned shares) {
  if (checked(group) == background_index) {
    throw std::invalid_argument("the background group has no shares: make a group of your own");
  }
  check_shares(shares);
  entries_[group].shares = shares;
}

group_index group_table::checked(group_index group) const {
  if (group >= size()) throw std::invalid_argument("that scheduling group is another runtime's");
  return group;
}

}  // namespace weft::detail
