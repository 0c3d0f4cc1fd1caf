#include "reactor/src/runtime/threaded_cluster.hpp"

#include <weft/core/detail/panic.hpp>
#include "reactor/src/io/uring/poke_handler.hpp"
#include "reactor/src/observe/crash_handler.hpp"
#include "reactor/src/observe/stall_detector.hpp"
#include "reactor/src/program/signal_action.hpp"
#include "reactor/src/runtime/alarm_thread.hpp"
#include "reactor/src/runtime/cpus.hpp"
#include "reactor/src/runtime/thread.hpp"

#include <fmt/format.h>

#include <pthread.h>
#include <algorithm>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <tuple>

namespace weft::detail {
namespace {

/// The CPUs to bind the cores to, in round-robin order. Empty if they are not to be bound.
std::vector<unsigned> cpus_to_bind(const config& settings) {
  std::vector<unsigned> allowed = process_cpus();
  for (const unsigned cpu : settings.cpus) {
    if (std::ranges::binary_search(allowed, cpu)) continue;
    throw std::invalid_argument(fmt::format(
        "cannot bind a core to CPU {}: this process may use only {}", cpu, cpu_list_text(allowed)));
  }
  if (!settings.cpus.empty()) return settings.cpus;
  if (!settings.pin_threads || available_cores() < allowed.size()) allowed.clear();
  return allowed;
}

}  // namespace

/// Where the threads wait, once they have built their loops, to hear whether all of them did.
struct threaded_cluster::launch_pad {
  launch_pad(driver_factory factory, std::vector<unsigned> cpu_numbers)
      : make_driver(factory), cpus(std::move(cpu_numbers)) {}

  void fail(std::exception_ptr error) {
    const std::lock_guard hold(mutex);
    if (!failure) failure = std::move(error);
  }

  /// Each core calls this once it is set up. Returns true if all have succeeded, so that it may
  /// run.
  bool arrive_and_wait() {
    std::unique_lock hold(mutex);
    ++arrived;
    changed.notify_all();
    changed.wait(hold, [this] { return decided; });
    return !failure;
  }

  /// Waits until that many threads have arrived. Returns true if none has failed.
  bool wait_for(std::size_t threads) {
    std::unique_lock hold(mutex);
    changed.wait(hold, [&] { return arrived == threads; });
    return !failure;
  }

  void decide() {
    const std::lock_guard hold(mutex);
    decided = true;
    changed.notify_all();
  }

  driver_factory make_driver;
  std::vector<unsigned> cpus;
  std::mutex mutex;
  std::condition_variable changed;
  std::size_t arrived = 0;
  bool decided = false;
  std::exception_ptr failure;
};

threaded_cluster::threaded_cluster(const config& settings, driver_factory make_driver)
    : cluster(settings), crash_handler_(std::make_unique<crash_handler>()) {
  if (uses_pokes(settings)) {
    poke_handler_ = std::make_unique<poke_handler>(settings.poke_signal);
  }
  const auto pad = std::make_shared<launch_pad>(make_driver, cpus_to_bind(settings));
  try {
    threads_.reserve(size());
    for (unsigned core = 0; core < size(); ++core) start_core(core, pad);
    if (pad->wait_for(threads_.size())) {
      if (has_thieves(settings)) alarm_ = std::make_unique<alarm_thread>();
      open(alarm_.get());
      if (settings.stall_after > duration::zero()) {
        stall_detector_ = std::make_unique<stall_detector>(*this, diagnostics_.stalls());
      }
    }
  } catch (...) {
    pad->fail(std::current_exception());
  }
  const bool running = pad->wait_for(threads_.size());
  pad->decide();
  if (!running) {
    join_threads();
    std::rethrow_exception(pad->failure);
  }
}

threaded_cluster::~threaded_cluster() {
  stop();
}

void threaded_cluster::start_core(unsigned core, const std::shared_ptr<launch_pad>& pad) {
  using job = std::function<void()>;
  auto main = std::make_unique<job>([this, core, pad] { core_main(core, *pad); });
  const auto run = [](void* work) -> void* {
    (*std::unique_ptr<job>(static_cast<job*>(work)))();
    return nullptr;
  };
  // Shard calls from other cores run on this stack, so it must be as large as a fiber's, on which
  // inline calls run.
  const auto started = start_thread(fmt::format("weft-{}", core).c_str(), run, main.get(),
                                    {.least = settings().stack_size});
  if (!started) throw std::system_error(started.error(), "cannot start a core's thread");
  std::ignore = main.release();
  threads_.push_back(*started);
}

void threaded_cluster::core_main(unsigned core, launch_pad& pad) noexcept {
  std::optional<signal_stack> handler_stack;
  try {
    if (!pad.cpus.empty() && !bind_core_to(pad.cpus[core % pad.cpus.size()])) {
      report(fmt::format("core {} could not be bound to a CPU, and runs unbound", core));
    }
    context_switcher::check_thread();
    handler_stack.emplace();
    unblock_on_this_thread(settings().poke_signal);
    for (const int signal : crash_signals) unblock_on_this_thread(signal);
    add_loop(core, pad.make_driver(settings()), diagnostics_);
  } catch (...) {
    pad.fail(std::current_exception());
  }
  if (pad.arrive_and_wait()) loop(core).run();
}

void threaded_cluster::stop() noexcept {
  if (threads_.empty()) return;
  begin_stop();
  join_threads();
  stall_detector_.reset();
  alarm_.reset();
}

void threaded_cluster::join_threads() noexcept {
  for (const pthread_t thread : threads_) ::pthread_join(thread, nullptr);
  threads_.clear();
}

}  // namespace weft::detail
