#include "core/src/memory/core_memory.hpp"

#include "core/src/fiber/scheduler.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

constexpr duration trim_period = std::chrono::seconds(1);
constexpr duration pause_while_giving_back = std::chrono::microseconds(200);

}  // namespace

void* core_memory::take_spare_block(std::size_t size) noexcept {
  constexpr unsigned most_asked = 4;
  const unsigned cores = owner_.settings().core_count;
  for (unsigned asked = 0; asked < std::min(cores, most_asked); ++asked) {
    last_asked_ = last_asked_ + 1 < cores ? last_asked_ + 1 : 0;
    if (blocks_.take_spares_of(owner_.host().peer(last_asked_).memory().blocks_, size)) {
      return blocks_.take(size);
    }
  }
  return nullptr;
}

void core_memory::trim_later() noexcept {
  if (next_trim_ != never || owner_.settings().simulated) return;
  next_trim_ = owner_.meter().clock() + trim_period;
}

void core_memory::trim() noexcept {
  next_trim_ = never;
  if (!giving_back_) {
    blocks_.trim();
    stacks_.condemn_unused();
  }
  giving_back_ = stacks_.give_back_some();
  if (giving_back_) {
    const duration pause =
        owner_.ready().foreground_size() == 0 ? duration() : pause_while_giving_back;
    next_trim_ = owner_.host().now() + pause;
  } else if (stacks_.has_surplus() || blocks_.has_surplus()) {
    trim_later();
  }
}

}  // namespace weft::detail
