// Says which fiber's stack has overflowed, before the process ends.
#pragma once

#include <memory>

namespace weft::detail {

/// Catches SIGSEGV for as long as any of these lives. Every fault then goes on to whatever would
/// have had it otherwise.
class overflow_handler {
 public:
  overflow_handler();

 private:
  std::shared_ptr<const void> action_;
};

}  // namespace weft::detail
