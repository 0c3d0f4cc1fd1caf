#include "fs/src/disk_turn.hpp"

#include "core/src/fiber/scheduler.hpp"
#include "core/src/group/lock_holder.hpp"

#include <optional>

namespace weft::fs::detail {

disk_turn::disk_turn() noexcept {
  weft::detail::fiber_record& self = weft::detail::running_fiber("a file operation");
  weft::detail::occupancy& operations = self.home->groups()[self.group].file_operations;
  if (!operations.is_limited()) return;
  // A fiber whose lock the foreground waits for does not queue behind the rest of the background.
  std::optional<weft::detail::lock_holder::alarm> lifted;
  if (self.holder != nullptr) lifted.emplace(self, nullptr, 0);
  waited_ =
      operations.enter("its group's turn at the disk", false, lifted ? &lifted->has_rung : nullptr);
  if (waited_) entered_ = &operations;
}

disk_turn::~disk_turn() {
  if (entered_ != nullptr) entered_->leave();
}

}  // namespace weft::fs::detail
