#include "reactor/src/runtime/wiring.hpp"

#include <weft/reactor/config.hpp>
#include "net/src/admin/admin_server.hpp"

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

std::shared_ptr<const void> detail::wire_admin(const runtime& subject,
                                               const admin_options& options) {
  return std::make_shared<admin::server>(subject, options);
}

}  // namespace weft
