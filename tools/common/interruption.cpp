#include "interruption.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace weft::tools {
namespace {

std::atomic<int> caught_signal{0};
thread_local unsigned guards_against_it = 0;

}  // namespace

void catch_stop_signals() {
  for (const int each : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    const auto before = std::signal(each, [](int signal) { caught_signal = signal; });
    // Under nohup SIGHUP is ignored, and it must stay so.
    if (each == SIGHUP && before == SIG_IGN) static_cast<void>(std::signal(each, SIG_IGN));
  }
}

bool is_interrupted() noexcept {
  return caught_signal != 0;
}

void throw_if_interrupted() {
  if (const int signal = caught_signal; signal != 0 && guards_against_it == 0)
    throw interrupted{signal};
}

uninterruptible::uninterruptible() noexcept {
  ++guards_against_it;
}

uninterruptible::~uninterruptible() {
  --guards_against_it;
}

}  // namespace weft::tools
