// The last things to do before a crash ends the process: write what is left of the log, and say
// which fiber's stack has overflowed.
#pragma once

#include <array>
#include <csignal>
#include <memory>

namespace weft::detail {

inline constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

/// Catches those signals for as long as any of these lives. Each then goes on to whatever would
/// have had it otherwise.
class crash_handler {
 public:
  crash_handler();

 private:
  std::array<std::shared_ptr<const void>, crash_signals.size()> actions_;
};

}  // namespace weft::detail
