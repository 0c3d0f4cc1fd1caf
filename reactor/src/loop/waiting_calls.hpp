// The calls to one shard that wait for their scheduling group's turn on its core.
//
// Only the holder of that shard's lease may change it. Any core may ask which groups have calls.
#pragma once

#include <weft/core/detail/intrusive_queue.hpp>
#include <weft/core/detail/relaxed.hpp>
#include <weft/reactor/detail/call_message.hpp>
#include "core/src/group/group_set.hpp"

#include <array>
#include <utility>

namespace weft::detail {

class waiting_calls {
 public:
  [[nodiscard]] group_set groups() const noexcept { return groups_; }

  void add(call_message& call, group_index group) noexcept {
    lanes_[group].push_back(call);
    groups_ = groups_ | only(group);
  }

  /// Returns null if the group has none.
  call_message* pop(group_index group) noexcept {
    call_message* const first = lanes_[group].pop_front();
    if (lanes_[group].empty()) groups_ = groups_ & ~only(group);
    return first;
  }

  intrusive_queue<call_message> take_all(group_index group) noexcept {
    groups_ = groups_ & ~only(group);
    return std::move(lanes_[group]);
  }

 private:
  relaxed<group_set> groups_;
  std::array<intrusive_queue<call_message>, most_groups> lanes_;
};

}  // namespace weft::detail
