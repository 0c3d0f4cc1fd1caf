// The way into a runtime for weft's own parts that stand outside it.
#pragma once

#include <weft/reactor/runtime.hpp>
#include "reactor/src/runtime/threaded_cluster.hpp"

#include <memory>

namespace weft::detail {

struct runtime_access {
  /// Null unless the runtime is running or stopping.
  static std::shared_ptr<cluster> cores_of(const runtime& subject) { return subject.present_run(); }
};

}  // namespace weft::detail
