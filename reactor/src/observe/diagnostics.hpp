// What the stall detector, the probes, the metrics and the admin endpoint keep for one run of a
// runtime. Whatever runs the loops owns it.
#pragma once

#include "reactor/src/observe/partition_list.hpp"
#include "reactor/src/observe/service_state.hpp"
#include "reactor/src/observe/stall_watch.hpp"

#include <memory>

namespace weft::detail {

class diagnostics {
 public:
  [[nodiscard]] stall_watch& stalls() noexcept { return stalls_; }
  [[nodiscard]] partition_list& partitions() noexcept { return partitions_; }
  [[nodiscard]] service_state& service() noexcept { return service_; }

  /// Keeps the signal handler installed. The first probe that signals a core sets it, under the
  /// probes' mutex.
  [[nodiscard]] std::shared_ptr<const void>& probe_handler() noexcept { return probe_handler_; }

 private:
  stall_watch stalls_;
  partition_list partitions_;
  service_state service_;
  std::shared_ptr<const void> probe_handler_;
};

}  // namespace weft::detail
