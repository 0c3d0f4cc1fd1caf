#include "reactor/src/loop/cluster.hpp"

#include "reactor/src/blocking/blocking_pool.hpp"
#include "reactor/src/runtime/wiring.hpp"

#include <map>
#include <mutex>
#include <thread>

namespace weft::detail {
namespace {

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

cluster::cluster(const config& settings, std::optional<std::uint64_t> seed, const char* host_name)
    : settings_(settings),
      id_(++all_clusters().ids),
      seed_(seed),
      host_name_(host_name),
      blocking_threads_(std::make_unique<blocking_pool>(settings, 0)),
      // One stays, so that open files go on working while no thread can be started.
      file_threads_(std::make_unique<blocking_pool>(settings, 1)),
      loops_(settings.cores) {}

cluster::~cluster() {
  {
    const std::lock_guard hold(all_clusters().mutex);
    all_clusters().running.erase(id_);  // there still if the loops never ran
  }
  while (outside_users_.load() != 0) std::this_thread::yield();
}

event_loop& cluster::add_loop(unsigned core, std::unique_ptr<driver> io, diagnostics& observers) {
  loops_[core] = std::make_unique<event_loop>(*this, core, std::move(io), observers);
  return loop(core);
}

void cluster::open(alarm_clock* alarm) {
  if (has_thieves(settings_)) wire_stealing(*this, *alarm);
  const std::lock_guard hold(all_clusters().mutex);
  all_clusters().running.emplace(id_, this);
}

void cluster::submit(new_fiber fiber, const spawn_options& options) {
  scheduler& base = loop(0).fibers();
  prepare_from_outside(*fiber, options, base);
  ++fibers_submitted_;
  start(std::move(fiber), submitted_root_);
}

void cluster::begin_stop() noexcept {
  submitted_root_.raise(stop_level::cancel);
  for (const auto& each : loops_) each->fibers().cancel_root().raise(stop_level::cancel);
  stopping_.store(true);
  for (const auto& each : loops_) each->wake();
}

bool cluster::post_from_outside(std::uint64_t id, unsigned core, call_message& message) noexcept {
  const std::lock_guard hold(all_clusters().mutex);
  const auto found = all_clusters().running.find(id);
  if (found == all_clusters().running.end()) return false;
  ++found->second->posted_from_outside_;
  found->second->loop(core).post(message);
  return true;
}

bool cluster::try_finish() noexcept {
  if (!stopping_.load()) return false;
  // The mutex also means that of two cores that count, the later sees all that the earlier did.
  const std::lock_guard hold(all_clusters().mutex);
  if (!finished() && nothing_left()) {
    all_clusters().running.erase(id_);
    finished_.store(true);
    for (const auto& each : loops_) each->wake();
  }
  return finished();
}

bool cluster::nothing_left() const noexcept {
  const auto total = [this](counter one, counter other) {
    std::uint64_t sum = 0;
    for (const auto& each : loops_) {
      sum += each->fibers().counters().get(one) + each->fibers().counters().get(other);
    }
    return sum;
  };
  // Ends are read before starts: a start is then never missed while its end is counted.
  const std::uint64_t ended = total(counter::fibers_finished, counter::posts_run);
  return total(counter::fibers_spawned, counter::posts_sent) + fibers_submitted() +
             posted_from_outside_ ==
         ended;
}

std::vector<counter_values> cluster::counters() const {
  std::vector<counter_values> readings;
  readings.reserve(loops_.size());
  for (const auto& each : loops_) readings.push_back(each->fibers().counters().read());
  return readings;
}

}  // namespace weft::detail
