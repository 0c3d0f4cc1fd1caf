// What the stall detector, the probes and the metrics keep for one run of a runtime. Whatever runs
// the loops owns it.
#pragma once

#include "reactor/src/observe/stall_watch.hpp"

#include <memory>

namespace weft::detail {

class diagnostics {
 public:
  [[nodiscard]] stall_watch& stalls() noexcept { return stalls_; }

  /// It is set from the first probe of a core on, under the probes' mutex.
  [[nodiscard]] std::shared_ptr<const void>& probe_handler() noexcept { return probe_handler_; }

 private:
  stall_watch stalls_;
  std::shared_ptr<const void> probe_handler_;
};

}  // namespace weft::detail
