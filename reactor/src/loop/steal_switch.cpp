#include "reactor/src/loop/steal_switch.hpp"

#include "reactor/src/loop/cluster.hpp"

#include <stdexcept>

namespace weft::detail {

steal_switch::state steal_switch::read() const {
  const std::lock_guard hold(changing_);
  return {mode(), lasting_, requests_};
}

void steal_switch::set(steal_mode next) {
  const std::lock_guard hold(changing_);
  change_to(next);
  lasting_ = next;
  ++requests_;
}

void steal_switch::try_out(steal_mode next) {
  const std::lock_guard hold(changing_);
  change_to(next);
  ++requests_;
}

void steal_switch::end_trial() {
  const std::lock_guard hold(changing_);
  change_to(lasting_);
}

void steal_switch::change_to(steal_mode next) {
  if (next == mode()) return;
  if (!stealing_available()) {
    throw std::logic_error("this build of weft has no stealing (-Dsteal=disabled)");
  }
  if (!can_steal(cores_.settings())) {
    throw std::logic_error(
        "a runtime that starts with stealing off can turn it on only with config::switchable or "
        "--weft-admin");
  }
  mode_.store(next);
  for (unsigned core = 0; core < cores_.size(); ++core) cores_.loop(core).wake();
}

}  // namespace weft::detail
