#include <weft/core/scheduling_group.hpp>

#include <weft/core/detail/wait.hpp>
#include "core/src/fiber/scheduler.hpp"

namespace weft {
namespace {

detail::scheduler& core_for_group() noexcept {
  return detail::scheduler::required("using a scheduling_group");
}

detail::group_table::entry& entry_of(detail::group_index group) {
  detail::group_table& table = core_for_group().groups();
  return table[table.checked(group)];
}

/// Returns the group that the running fiber was in.
detail::group_index change_group(detail::group_index next) noexcept {
  detail::fiber_record& self = detail::running_fiber("with_group()");
  const detail::group_index last = std::exchange(self.group, next);
  if (last != next) self.home->yield();
  return last;
}

}  // namespace

scheduling_group::scheduling_group(std::string_view name)
    : index_(core_for_group().groups().find_or_add(name, std::nullopt)) {}

scheduling_group::scheduling_group(std::string_view name, const group_options& options)
    : index_(core_for_group().groups().find_or_add(name, options)) {}

std::string_view scheduling_group::name() const {
  return entry_of(index_).name;
}

unsigned scheduling_group::shares() const {
  return entry_of(index_).shares;
}

void scheduling_group::set_shares(unsigned shares) const {
  core_for_group().groups().set_shares(index_, shares);
}

void scheduling_group::set_most_file_operations(std::size_t most) const {
  entry_of(index_).file_operations.set_limit(most);
}

duration scheduling_group::busy_time() const {
  const detail::scheduler& here = core_for_group();
  const detail::group_index group = here.groups().checked(index_);
  duration total{};
  for (unsigned core = 0; core < here.settings().core_count; ++core) {
    total += here.host().peer(core).meter().spent_on(group);
  }
  return total;
}

scheduling_group this_group() noexcept {
  return scheduling_group(detail::scheduler::required("this_group()").acting_group());
}

detail::group_override::group_override(scheduling_group group)
    : outer_(change_group(scheduler::required("with_group()").groups().checked(group.index()))) {}

detail::group_override::~group_override() {
  change_group(outer_);
}

}  // namespace weft
