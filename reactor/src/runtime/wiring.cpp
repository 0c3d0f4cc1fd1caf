#include "reactor/src/runtime/wiring.hpp"

#include <weft/reactor/config.hpp>

#if WEFT_STEAL
#include "steal/src/install.hpp"
#endif

namespace weft {

bool stealing_available() noexcept {
  return WEFT_STEAL != 0;
}

void detail::wire_stealing([[maybe_unused]] cluster& cores, [[maybe_unused]] alarm_clock& alarm) {
#if WEFT_STEAL
  install_stealing(cores, alarm);
#endif
}

}  // namespace weft
