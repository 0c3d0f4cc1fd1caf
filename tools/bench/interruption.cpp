#include "interruption.hpp"

#include <atomic>
#include <csignal>

namespace weft::bench {
namespace {

std::atomic<int> caught_signal{0};

}  // namespace

void catch_stop_signals() {
  for (const int each : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    static_cast<void>(std::signal(each, [](int signal) { caught_signal = signal; }));
  }
}

void throw_if_interrupted() {
  if (const int signal = caught_signal; signal != 0) throw interrupted{signal};
}

}  // namespace weft::bench
