#include <weft/reactor/run.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/reactor/runtime.hpp>
#include "core/src/observe/standard_error.hpp"
#include "core/src/support/helper_thread.hpp"
#include "reactor/src/observe/diagnostics.hpp"
#include "reactor/src/program/signal_action.hpp"
#include "reactor/src/program/supervisor.hpp"
#include "reactor/src/runtime/runtime_access.hpp"
#include "reactor/src/runtime/wiring.hpp"

#include <fmt/core.h>

#include <semaphore.h>
#include <sys/resource.h>
#include <unistd.h>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <optional>
#include <set>
#include <thread>

namespace weft::detail {
namespace {

void wait_for_post(sem_t& semaphore) noexcept {
  while (::sem_wait(&semaphore) != 0) {
  }
}

/// Lets the thread that called `weft::run` wait for a stop signal or for the program's end. The
/// handler may run on any thread, so no signal needs to be blocked.
class stop_signals {
 public:
  stop_signals() {
    ::sem_init(&event, 0, 0);
    first_signal.store({});
    interrupt_.emplace(SIGINT, on_signal);
    terminate_.emplace(SIGTERM, on_signal);
    unblock_on_this_thread(SIGINT);
    unblock_on_this_thread(SIGTERM);
  }

  static void notify() noexcept { ::sem_post(&event); }

  static void wait() noexcept { wait_for_post(event); }

  static void wait_for(duration longest) noexcept {
    // In sem_clockwait, ThreadSanitizer would hold a second signal back.
    const timespec end = to_timespec(std::chrono::system_clock::now().time_since_epoch() +
                                     std::min<duration>(longest, std::chrono::hours(24 * 365)));
    while (::sem_timedwait(&event, &end) != 0 && errno == EINTR) {
    }
  }

 private:
  static void on_signal(int signal, siginfo_t* /*about*/, void* /*context*/) {
    const time_point arrival = std::chrono::steady_clock::now();
    time_point first{};
    if (first_signal.compare_exchange_strong(first, arrival)) {
      notify();
    } else if (arrival - first >= std::chrono::seconds(1)) {
      // An earlier repeat is ignored, because timeout(1) and others send one request as two
      // signals.
      static_cast<void>(std::signal(signal, SIG_DFL));
      unblock_on_this_thread(signal);
      static_cast<void>(std::raise(signal));
      ::_exit(128 + signal);  // the kernel ignores a signal that would end process 1
    }
  }

  static inline sem_t event;
  static inline std::atomic<time_point> first_signal;
  std::optional<signal_action> interrupt_;
  std::optional<signal_action> terminate_;
};

/// Dumps the fibers on SIGQUIT, from a thread of its own, since any other may be the one that
/// hangs.
class dump_signal {
 public:
  explicit dump_signal(const runtime& cores) {
    struct sigaction present{};
    ::sigaction(SIGQUIT, nullptr, &present);
    if (present.sa_handler != SIG_DFL && present.sa_handler != SIG_IGN) return;
    ::sem_init(&asked, 0, 0);
    action_.emplace(SIGQUIT, [](int, siginfo_t*, void*) { ::sem_post(&asked); });
    unblock_on_this_thread(SIGQUIT);
    thread_ = start_helper_thread("the fiber dump", [this, &cores] {
      ::pthread_setname_np(::pthread_self(), "weft-dump");
      for (wait_for_post(asked); !stopping_; wait_for_post(asked)) {
        try {
          write_to_standard_error(cores.dump_fibers());
        } catch (const std::bad_alloc&) {
          write_last_words("weft: there is not enough memory to dump the fibers\n");
        }
      }
    });
  }
  dump_signal(const dump_signal&) = delete;
  dump_signal& operator=(const dump_signal&) = delete;
  ~dump_signal() {
    if (!thread_.joinable()) return;
    stopping_ = true;
    ::sem_post(&asked);
    thread_.join();
  }

 private:
  static inline sem_t asked;
  std::optional<signal_action> action_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

/// The soft limit is low only for the sake of select(2).
void allow_all_descriptors() noexcept {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// Keeps `signal` from ending the process. It installs an empty handler, because SIG_IGN would be
/// inherited by the programs that this one starts.
void survive(int signal) noexcept {
  struct sigaction action{};
  ::sigaction(signal, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;
  action.sa_handler = [](int /*signal*/) {};
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  ::sigaction(signal, &action, nullptr);
}

/// How many CPUs the cores have between them.
std::size_t cpus_for(const config& settings) {
  if (settings.cpus.empty()) return available_cores();
  return std::set(settings.cpus.begin(), settings.cpus.end()).size();
}

/// Replaces the file atomically, so that a reader never sees half of it.
void save_metrics(const std::string& path, const std::string& text) noexcept {
  const std::string draft = path + ".new";
  if (!(std::ofstream(draft) << text << std::flush) ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    const std::error_code error = last_os_error();
    report(fmt::format("cannot write the metrics to {}: {}", path, error.message()));
  }
}

int run_until_stopped(const command_line& options, function_ref<int()> body) {
  const stop_signals signals;
  config settings = options.settings;
  const bool has_admin = !options.admin.address.empty();
  settings.switchable |= has_admin;
  runtime cores(settings);
  const auto admin = has_admin ? wire_admin(cores, options.admin) : nullptr;
  const dump_signal dumps(cores);
  const supervisor systemd;
  cores.start();
  service_state& service = runtime_access::cores_of(cores)->loop(0).diagnostics().service();
  service.when_first_ready([&systemd] { systemd.tell("READY=1"); });
  outcome<int> status;
  std::atomic<bool> has_ended = false;
  cores.submit({.name = "main"}, [&] {
    status.capture(body);
    has_ended = true;
    stop_signals::notify();
  });
  stop_signals::wait();
  service.when_first_ready(nullptr);
  systemd.tell("STOPPING=1");
  if (!has_ended && options.stop_delay > duration()) {
    service.delay_stop();
    stop_signals::wait_for(options.stop_delay);
  }
  // The metrics are saved first, since the stop may take longer than whoever asked for it will
  // wait.
  if (!options.metrics_file.empty()) save_metrics(options.metrics_file, cores.metrics());
  cores.stop();
  return status.take();
}

}  // namespace

int run_program(command_line& options, int argc, const char* const* argv,
                function_ref<int()> body) {
  if (const auto status = options.parse(argc, argv)) return *status;
  try {
    if (const std::size_t available = cpus_for(options.settings);
        options.settings.cores > available) {
      options.complain(fmt::format("warning: {} cores will share the {} CPU(s) that are allowed",
                                   options.settings.cores, available));
    }
    allow_all_descriptors();
    // A write to a reader that has gone, or past `ulimit -f`, should fail and not end the service.
    survive(SIGPIPE);
    survive(SIGXFSZ);
    return run_until_stopped(options, body);
  } catch (...) {
    if (is_cancellation(std::current_exception())) return 0;
    options.complain(describe(std::current_exception()));
    return 1;
  }
}

}  // namespace weft::detail
