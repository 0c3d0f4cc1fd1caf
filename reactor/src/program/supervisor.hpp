// Notices to systemd, as sd_notify(3) describes them.
#pragma once

#include <weft/reactor/descriptor.hpp>

#include <string>
#include <string_view>

namespace weft::detail {

/// Without NOTIFY_SOCKET in the environment, it does nothing.
class supervisor {
 public:
  supervisor();

  /// `notice` is as in "READY=1". It waits a second at most, and reports a failure.
  void tell(std::string_view notice) const noexcept;

 private:
  std::string path_;
  descriptor socket_;  // It is made at the start, since descriptors may have run out by the stop.
};

}  // namespace weft::detail
