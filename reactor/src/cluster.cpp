#include <weft/reactor/detail/cluster.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/reactor/detail/cpus.hpp>
#include "blocking_pool.hpp"
#include "log_writer.hpp"
#include "poke_handler.hpp"
#include "wiring.hpp"

#include <fmt/core.h>

#include <pthread.h>
#include <condition_variable>
#include <map>
#include <mutex>

namespace weft::detail {
namespace {

/// The CPUs to bind the cores to, by turns. Empty if they are not to be bound.
std::vector<unsigned> cpus_to_bind(const config& settings) {
  std::vector<unsigned> cpus = allowed_cpus();
  if (!settings.pin_threads || available_cores() < cpus.size()) cpus.clear();
  return cpus;
}

/// The clusters that have not finished. One finishes under the mutex, so no post can come between
/// its last count and its end.
struct directory {
  std::mutex mutex;
  std::map<std::uint64_t, cluster*> running;
  std::atomic<std::uint64_t> ids{0};
};

directory& all_clusters() {
  static auto* const instance = new directory;  // never destroyed: a static runtime may outlive it
  return *instance;
}

}  // namespace

/// Where the threads wait, once they have built their loops, to hear whether all of them did.
struct cluster::launch_pad {
  launch_pad(driver_factory factory, std::vector<unsigned> cpu_numbers)
      : make_driver(factory), cpus(std::move(cpu_numbers)) {}

  void fail(std::exception_ptr error) {
    const std::lock_guard hold(mutex);
    if (!failure) failure = std::move(error);
  }

  /// For a core. True if it is to run.
  bool arrive_and_wait() {
    std::unique_lock hold(mutex);
    ++arrived;
    changed.notify_all();
    changed.wait(hold, [this] { return decided; });
    return !failure;
  }

  /// True if none has failed.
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

cluster::cluster(const config& settings, driver_factory make_driver)
    : settings_(settings),
      id_(++all_clusters().ids),
      log_(std::make_unique<log_writer>(allowed_cpus())),
      blocking_threads_(std::make_unique<blocking_pool>(settings, allowed_cpus())),
      loops_(settings.cores) {
  if (settings.backend == backend::uring && (settings.chaos || settings.steal == steal_mode::on)) {
    poke_handler_ = std::make_unique<poke_handler>(settings.poke_signal);
  }
  const auto pad = std::make_shared<launch_pad>(make_driver, cpus_to_bind(settings));
  try {
    for (unsigned core = 0; core < size(); ++core) {
      threads_.emplace_back([this, core, pad] { core_main(core, *pad); });
    }
    if (pad->wait_for(threads_.size())) {
      wire_stealing(*this);
      const std::lock_guard hold(all_clusters().mutex);
      all_clusters().running.emplace(id_, this);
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

cluster::~cluster() {
  stop();
}

void cluster::core_main(unsigned core, launch_pad& pad) noexcept {
  std::optional<signal_stack> handler_stack;
  try {
    ::pthread_setname_np(::pthread_self(), fmt::format("weft-{}", core).c_str());
    if (!pad.cpus.empty() && !bind_thread_to({&pad.cpus[core % pad.cpus.size()], 1})) {
      report(fmt::format("core {} could not be bound to a CPU, and runs unbound", core));
    }
    handler_stack.emplace();
    if (poke_handler_) poke_handler_->admit();
    loops_[core] = std::make_unique<event_loop>(*this, core, pad.make_driver(settings_));
  } catch (...) {
    pad.fail(std::current_exception());
  }
  if (pad.arrive_and_wait()) loops_[core]->run();
  scheduler::leave_thread();
}

void cluster::submit(new_fiber fiber, const spawn_options& options) {
  scheduler& base = loop(0).fibers;
  prepare_from_outside(*fiber, options, base);
  ++started_outside_;
  start(std::move(fiber), submitted);
}

void cluster::stop() noexcept {
  if (threads_.empty()) return;
  submitted.raise(stop_level::cancel);
  for (const auto& each : loops_) each->fibers.detached.raise(stop_level::cancel);
  stopping_.store(true);
  for (const auto& each : loops_) each->ring();
  join_threads();
  while (visitors_.load() != 0) std::this_thread::yield();
}

void cluster::join_threads() noexcept {
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

bool cluster::post_from_outside(std::uint64_t id, unsigned core, call_message& message) noexcept {
  const std::lock_guard hold(all_clusters().mutex);
  const auto found = all_clusters().running.find(id);
  if (found == all_clusters().running.end()) return false;
  ++found->second->started_outside_;
  found->second->loop(core).send(message);
  return true;
}

bool cluster::try_finish() noexcept {
  if (!stopping_.load()) return false;
  // The mutex also means that of two cores that count, the later sees all that the earlier did.
  const std::lock_guard hold(all_clusters().mutex);
  if (!finished() && nothing_left()) {
    all_clusters().running.erase(id_);
    finished_.store(true);
    for (const auto& each : loops_) each->ring();
  }
  return finished();
}

bool cluster::nothing_left() const noexcept {
  const auto total = [this](counter one, counter other) {
    std::uint64_t sum = 0;
    for (const auto& each : loops_) {
      sum += each->fibers.counters.get(one) + each->fibers.counters.get(other);
    }
    return sum;
  };
  // Ends are read before starts: a start is then never missed while its end is counted.
  const std::uint64_t ended = total(counter::fibers_finished, counter::posts_run);
  return total(counter::fibers_spawned, counter::posts_sent) + started_outside_.load() == ended;
}

std::vector<counter_values> cluster::counters() const {
  std::vector<counter_values> readings;
  readings.reserve(loops_.size());
  for (const auto& each : loops_) readings.push_back(each->fibers.counters.read());
  return readings;
}

}  // namespace weft::detail
