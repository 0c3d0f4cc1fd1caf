#include "reactor/src/io/uring/poke_handler.hpp"

#include "reactor/src/loop/event_loop.hpp"
#include "reactor/src/observe/core_probe.hpp"
#include "reactor/src/program/signal_action.hpp"

#include <cerrno>

namespace weft::detail {
namespace {

void on_poke(int signal, siginfo_t* about, void* context) {
  const int saved = errno;
  if (about->si_code == SI_TIMER) answer_probe();
  event_loop::answer_poke();  // always, since two pending signals merge into one
  const bool own =
      about->si_code == SI_TIMER || (about->si_code == SI_TKILL && scheduler::current() != nullptr);
  if (!own) signal_action::pass_on(signal, about, context);
  errno = saved;
}

}  // namespace

poke_handler::poke_handler(int signal) : action_(signal_action::shared(signal, on_poke)) {}

}  // namespace weft::detail
