#include "reactor/src/runtime/wiring.hpp"

#include <weft/reactor/config.hpp>
#include "reactor/src/loop/cluster.hpp"

#if WEFT_STEAL
#include "steal/src/install.hpp"
#endif

namespace weft {

bool stealing_available() noexcept {
  return WEFT_STEAL != 0;
}

void detail::wire_stealing([[maybe_unused]] cluster& cores) {
#if WEFT_STEAL
  if (cores.settings().steal != steal_mode::off && cores.size() > 1) install_stealing(cores);
#endif
}

}  // namespace weft
