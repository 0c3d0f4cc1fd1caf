#include "poke_handler.hpp"

#include <weft/core/result.hpp>
#include <weft/reactor/detail/event_loop.hpp>

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <system_error>

namespace weft::detail {
namespace {

struct installation {
  unsigned users = 0;
  struct sigaction previous{};
};

std::mutex installing;
std::array<installation, NSIG> installations;

void on_poke(int /*signal*/) {
  const int saved = errno;
  event_loop::answer_poke();
  errno = saved;
}

}  // namespace

poke_handler::poke_handler(int signal) : signal_(signal) {
  const std::lock_guard hold(installing);
  installation& installed = installations.at(static_cast<std::size_t>(signal));
  if (installed.users == 0) {
    struct sigaction action{};
    action.sa_handler = on_poke;
    action.sa_flags = SA_RESTART | SA_ONSTACK;
    if (::sigaction(signal, &action, &installed.previous) != 0) {
      const std::error_code error = last_os_error();
      throw std::system_error(error, fmt::format("cannot use signal {} for pokes", signal));
    }
  }
  ++installed.users;
}

poke_handler::~poke_handler() {
  const std::lock_guard hold(installing);
  installation& installed = installations[static_cast<std::size_t>(signal_)];
  if (--installed.users == 0) ::sigaction(signal_, &installed.previous, nullptr);
}

void poke_handler::admit() const noexcept {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal_);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
}

signal_stack::signal_stack() {
  stack_t present{};
  ::sigaltstack(nullptr, &present);
  if ((present.ss_flags & SS_DISABLE) == 0) return;  // a sanitizer has given the thread one

  memory_.resize(static_cast<std::size_t>(SIGSTKSZ) + (std::size_t{64} << 10));
  const stack_t own{.ss_sp = memory_.data(), .ss_flags = 0, .ss_size = memory_.size()};
  if (::sigaltstack(&own, nullptr) != 0) {
    throw std::system_error(last_os_error(), "cannot set up a signal stack");
  }
}

signal_stack::~signal_stack() {
  const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  if (!memory_.empty()) ::sigaltstack(&none, nullptr);
}

}  // namespace weft::detail
