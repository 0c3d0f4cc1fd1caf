// The handler marks its signal as pending and writes to the listener's eventfd. A fiber waits for
// that, and offers each pending signal to the channel.
//
// A listener clears its routes and then waits until `handlers_running` is zero. Both are
// sequentially consistent, so a handler either finds no route or is waited for, and never writes to
// a descriptor that has been closed.
#include <weft/reactor/signals.hpp>

#include <weft/core/detail/nursery.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/reactor/descriptor.hpp>
#include <weft/reactor/readiness.hpp>
#include <weft/reactor/runtime.hpp>
#include "reactor/src/program/signal_action.hpp"
#include "reactor/src/sim/simulated_world.hpp"

#include <fmt/core.h>

#include <sys/eventfd.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <map>
#include <stdexcept>
#include <thread>
#include <vector>

namespace weft {
namespace {

struct route {
  std::atomic<int> doorbell{-1};
  std::atomic<bool> pending{false};
};

std::array<route, NSIG> routes;
std::atomic<unsigned> handlers_running{0};

route& route_of(int signal) noexcept {
  return routes[static_cast<std::size_t>(signal)];
}

void on_signal(int signal, siginfo_t* /*about*/, void* /*context*/) {
  const int saved = errno;
  ++handlers_running;
  if (const int doorbell = route_of(signal).doorbell.load(); doorbell >= 0) {
    route_of(signal).pending.store(true);
    ::eventfd_write(doorbell, 1);
  }
  --handlers_running;
  errno = saved;
}

[[noreturn]] void refuse(int signal, const char* cause) {
  throw std::invalid_argument(fmt::format("cannot listen for signal {}: {}", signal, cause));
}

void check_signal(int signal) {
  constexpr std::array faults{SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  if (signal <= 0 || signal >= NSIG) refuse(signal, "there is no such signal");
  if (signal == SIGKILL || signal == SIGSTOP) refuse(signal, "it cannot be caught");
  if (std::ranges::count(faults, signal) > 0) refuse(signal, "it reports a fault");
  if (signal == current_config().poke_signal) {
    refuse(signal, "the runtime uses it for pokes, unless config::poke_signal names another");
  }
}

/// Catches one signal for as long as it lives.
class catcher {
 public:
  catcher(int signal, const descriptor& doorbell) : signal_(signal) {
    if (int none = -1; !route_of(signal).doorbell.compare_exchange_strong(none, doorbell.get())) {
      refuse(signal, "it has a listener already");
    }
    route_of(signal).pending.store(false);
    try {
      action_.emplace(signal, on_signal);
    } catch (const std::system_error&) {
      route_of(signal).doorbell.store(-1);
      refuse(signal, "it cannot be caught");
    }
    detail::unblock_on_this_thread(signal);
  }
  catcher(const catcher&) = delete;
  catcher& operator=(const catcher&) = delete;
  ~catcher() {
    action_.reset();
    route_of(signal_).doorbell.store(-1);
    while (handlers_running.load() != 0) std::this_thread::yield();
  }

 private:
  int signal_;
  std::optional<detail::signal_action> action_;
};

/// The signals that come to the process.
class caught_signals {
 public:
  void add(int signal) { catchers_.push_back(std::make_unique<catcher>(signal, doorbell_)); }

  result<void> wait() noexcept {
    const result<void> rang = wait_readable(doorbell_.get());
    eventfd_t count = 0;
    ::eventfd_read(doorbell_.get(), &count);
    return rang;
  }

  static bool take(int signal) noexcept { return route_of(signal).pending.exchange(false); }

 private:
  descriptor doorbell_ =
      detail::created(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an eventfd");
  std::vector<std::unique_ptr<catcher>> catchers_;
};

/// The signals that a test sends to the caller's simulated host.
class simulated_signals {
 public:
  simulated_signals() noexcept = default;
  simulated_signals(const simulated_signals&) = delete;
  simulated_signals& operator=(const simulated_signals&) = delete;
  ~simulated_signals() {
    for (const auto& [signal, is_pending] : pending_) program_.signal_takers.erase(signal);
  }

  void add(int signal) {
    const auto taker = [this, signal] {
      pending_[signal] = true;
      doorbell_.set();
    };
    if (!program_.signal_takers.emplace(signal, taker).second)
      refuse(signal, "it has a listener already");
    pending_[signal] = false;
  }

  result<void> wait() noexcept {
    const result<void> rang = doorbell_.wait();
    doorbell_.reset();
    return rang;
  }

  bool take(int signal) { return std::exchange(pending_[signal], false); }

 private:
  detail::simulated_runtime& program_ = detail::simulated_world::current()->running_runtime();
  std::map<int, bool> pending_;
  event doorbell_;
};

}  // namespace

class signal_listener::relay {
 public:
  relay(std::initializer_list<int> signals, sender<int> out)
      : signals_(signals), out_(std::move(out)) {
    for (const int signal : signals) check_signal(signal);
    detail::simulated_world::current() != nullptr ? start(simulated_.emplace())
                                                  : start(caught_.emplace());
  }

 private:
  void start(auto& source) {
    for (const int signal : signals_) source.add(signal);
    fiber_.spawn({.mobility = mobile, .name = "signals"}, [this, &source] {
      while (source.wait()) {
        for (const int signal : signals_) {
          if (source.take(signal) && !out_.send(signal)) return;
        }
      }
      out_.close();
    });
  }

  std::vector<int> signals_;
  sender<int> out_;
  std::optional<caught_signals> caught_;
  std::optional<simulated_signals> simulated_;
  detail::nursery fiber_{detail::nursery::kind::shielded, "destroying a signal_listener"};
};

signal_listener::signal_listener(std::initializer_list<int> signals) {
  detail::require_fiber("making a signal_listener");
  auto [tx, rx] = make_channel<int>(0);
  arrivals_ = std::move(rx);
  relay_ = std::make_unique<relay>(signals, std::move(tx));
}

signal_listener::~signal_listener() = default;

result<int> signal_listener::receive() const noexcept {
  return arrivals_.receive();
}

}  // namespace weft
