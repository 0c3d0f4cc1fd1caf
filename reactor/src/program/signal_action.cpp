#include "reactor/src/program/signal_action.hpp"

#include <weft/core/result.hpp>

#include <fmt/format.h>

#include <array>
#include <mutex>
#include <system_error>
#include <utility>

namespace weft::detail {
namespace {

struct shared_action {
  unsigned users = 0;
  signal_action* action = nullptr;  // not a smart pointer: a static runtime may outlive this
  struct sigaction before{};
};

std::mutex sharing;
std::array<shared_action, NSIG> shared_actions;

bool is_lasting_handler(const struct sigaction& action) noexcept {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
         (static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) == 0;
}

}  // namespace

signal_action::signal_action(int signal, handler handle) : signal_(signal), handle_(handle) {
  struct sigaction action{};
  action.sa_sigaction = handle;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  if (::sigaction(signal, &action, &previous_) != 0) {
    const std::error_code error = last_os_error();
    throw std::system_error(error, fmt::format("cannot catch signal {}", signal));
  }
}

signal_action::~signal_action() {
  struct sigaction present{};
  ::sigaction(signal_, nullptr, &present);
  if (present.sa_sigaction == handle_) ::sigaction(signal_, &previous_, nullptr);
}

std::shared_ptr<const void> signal_action::shared(int signal, handler handle) {
  shared_action& entry = shared_actions.at(static_cast<std::size_t>(signal));
  {
    const std::lock_guard hold(sharing);
    if (entry.users == 0) {
      ::sigaction(signal, nullptr, &entry.before);
      entry.action = new signal_action(signal, handle);
    }
    ++entry.users;
  }
  return std::shared_ptr<shared_action>(&entry, [](shared_action* used) {
    const std::lock_guard hold(sharing);
    if (--used->users == 0) delete used->action;
  });
}

bool signal_action::pass_on(int signal, siginfo_t* about, void* context) noexcept {
  const struct sigaction& before = shared_actions[static_cast<std::size_t>(signal)].before;
  // That handler may pass the signal back, if it was installed while an earlier runtime ran.
  constexpr int passed_on = -0x77656674;
  if (!is_lasting_handler(before) || std::exchange(about->si_errno, passed_on) == passed_on)
    return false;
  if ((before.sa_flags & SA_SIGINFO) != 0) {
    before.sa_sigaction(signal, about, context);
  } else {
    before.sa_handler(signal);
  }
  return true;
}

void signal_action::withdraw(int signal) noexcept {
  const struct sigaction& before = shared_actions[static_cast<std::size_t>(signal)].before;
  const struct sigaction by_default{};
  ::sigaction(signal, is_lasting_handler(before) ? &by_default : &before, nullptr);
}

void unblock_on_this_thread(int signal) noexcept {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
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
