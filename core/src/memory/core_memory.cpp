#include "core/src/memory/core_memory.hpp"

#include "core/src/fiber/scheduler.hpp"

namespace weft::detail {
namespace {

constexpr duration trim_period = std::chrono::seconds(1);
constexpr duration pause_while_giving_back = std::chrono::microseconds(200);

}  // namespace

core_memory::core_memory(scheduler& owner) noexcept : owner_(owner) {
  trim_timer_.expire = [](void* self) noexcept { static_cast<core_memory*>(self)->trim(); };
  trim_timer_.target = this;
}

void core_memory::trim_later() noexcept {
  if (trim_timer_.linked() || owner_.settings().simulated) return;
  owner_.timers().local().arm(trim_timer_, owner_.meter().clock() + trim_period);
}

void core_memory::trim() noexcept {
  if (!giving_back_) {
    blocks_.trim();
    stacks_.condemn_unused();
  }
  giving_back_ = stacks_.give_back_some();
  if (giving_back_) {
    const duration pause = owner_.ready().empty() ? duration() : pause_while_giving_back;
    owner_.timers().local().arm(trim_timer_, owner_.host().now() + pause);
  } else if (stacks_.has_surplus() || blocks_.has_surplus()) {
    trim_later();
  }
}

}  // namespace weft::detail
