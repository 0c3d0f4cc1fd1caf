#include <weft/reactor/run.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/reactor/runtime.hpp>

#include <fmt/core.h>

#include <semaphore.h>
#include <sys/resource.h>
#include <atomic>
#include <csignal>

namespace weft::detail {
namespace {

/// Lets the thread that called `weft::run` wait for a stop signal or for the program's end. The
/// handler may run on any thread, so no signal needs to be blocked.
class stop_signals {
 public:
  stop_signals() {
    ::sem_init(&event, 0, 0);
    first_signal.store({});
    struct sigaction action{};
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART | SA_ONSTACK;
    ::sigaction(SIGINT, &action, &previous_interrupt_);
    ::sigaction(SIGTERM, &action, &previous_terminate_);
  }
  stop_signals(const stop_signals&) = delete;
  stop_signals& operator=(const stop_signals&) = delete;
  ~stop_signals() {
    ::sigaction(SIGINT, &previous_interrupt_, nullptr);
    ::sigaction(SIGTERM, &previous_terminate_, nullptr);
  }

  static void notify() noexcept { ::sem_post(&event); }

  static void wait() noexcept {
    while (::sem_wait(&event) != 0) {
    }
  }

 private:
  static void on_signal(int signal) {
    const time_point arrival = std::chrono::steady_clock::now();
    time_point first{};
    if (first_signal.compare_exchange_strong(first, arrival)) {
      notify();
    } else if (arrival - first >= std::chrono::seconds(1)) {
      // Not sooner, because timeout(1) and others send one request as two signals.
      static_cast<void>(std::signal(signal, SIG_DFL));
      static_cast<void>(std::raise(signal));
    }
  }

  static inline sem_t event;
  static inline std::atomic<time_point> first_signal;
  struct sigaction previous_interrupt_{};
  struct sigaction previous_terminate_{};
};

/// The soft limit is low only for the sake of select(2).
void allow_all_descriptors() noexcept {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

int run_until_stopped(const config& settings, function_ref<int()> body) {
  const stop_signals signals;
  runtime cores(settings);
  cores.start();
  outcome<int> status;
  cores.submit({.name = "main"}, [&] {
    status.capture(body);
    stop_signals::notify();
  });
  stop_signals::wait();
  cores.stop();
  return status.take();
}

}  // namespace

int run_program(command_line& options, int argc, const char* const* argv,
                function_ref<int()> body) {
  if (const auto status = options.parse(argc, argv)) return *status;
  try {
    if (const unsigned available = available_cores(); options.settings.cores > available) {
      options.complain(fmt::format("warning: {} cores will share the {} CPU(s) that are allowed",
                                   options.settings.cores, available));
    }
    allow_all_descriptors();
    // A write past `ulimit -f` should fail as one on a full disk does, and not end the process.
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    return run_until_stopped(options.settings, body);
  } catch (...) {
    if (is_cancellation(std::current_exception())) return 0;
    options.complain(describe(std::current_exception()));
    return 1;
  }
}

}  // namespace weft::detail
