#include <weft/reactor/runtime.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/reactor/blocking.hpp>
#include "reactor/src/io/drivers.hpp"
#include "reactor/src/observe/fiber_dump.hpp"
#include "reactor/src/observe/runtime_metrics.hpp"
#include "reactor/src/runtime/stack_size.hpp"
#include "reactor/src/runtime/threaded_cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

namespace weft {
namespace {

using detail::cluster;
using detail::threaded_cluster;

config checked(config settings) {
  detail::check_ranges(settings);
  const auto named =
      static_cast<unsigned>(std::set(settings.cpus.begin(), settings.cpus.end()).size());
  const unsigned available = named > 0 ? std::min(named, available_cores()) : available_cores();
  if (settings.cores == 0)
    settings.cores = named > 0 ? static_cast<unsigned>(settings.cpus.size()) : available;
  // With more cores than CPUs, a spinning core would only keep the one that it waits for off the
  // CPU.
  if (settings.cores > available) settings.spin = duration::zero();
  if (settings.stack_size == 0) {
    const auto [size, reduced_by] = detail::choose_stack_size();
    settings.stack_size = size;
    if (reduced_by != nullptr) {
      detail::report(
          fmt::format("fibers get stacks of {} KiB, because of {}: WEFT_STACK_KIB or "
                      "config::stack_size names another size",
                      size >> 10, reduced_by));
    }
  }
  return settings;
}

std::shared_ptr<threaded_cluster> start_cluster(config settings) {
  if (const backend wanted = settings.backend; wanted != backend::epoll) {
    try {
      settings.backend = backend::uring;
      return std::make_shared<threaded_cluster>(
          settings, [](const config& chosen) { return detail::make_uring_driver(chosen); });
    } catch (const detail::uring_unavailable& cause) {
      if (wanted == backend::uring) throw;
      detail::report(fmt::format("using epoll, because {}", cause.what()));
    }
  }
  settings.backend = backend::epoll;
  return std::make_shared<threaded_cluster>(
      settings, [](const config& chosen) { return detail::make_epoll_driver(chosen); });
}

/// A fiber of `cores` yields until its core has polled, which is when a core changes its mode.
void let_own_core_follow(const cluster& cores) noexcept {
  detail::scheduler* const here = detail::scheduler::current();
  if (here == nullptr || here->running() == nullptr) return;
  if (&detail::event_loop::of(*here).owner() == &cores) here->defer();
}

}  // namespace

runtime::runtime(const config& settings) : settings_(checked(settings)) {}

runtime::~runtime() {
  stop();
}

bool runtime::start() {
  refuse_own_core("runtime::start()");
  if (const auto* const here = detail::scheduler::current(); here && here->settings().simulated) {
    throw std::logic_error(
        "a real runtime cannot start in a simulation: give the main fiber's function to "
        "host::start()");
  }
  const std::lock_guard starting(life_cycle_);
  if (cluster_) return false;
  auto started = start_cluster(settings_);

  const std::lock_guard hold(state_);
  cluster_ = std::move(started);
  settings_.backend = cluster_->settings().backend;
  accepting_ = true;
  if (stop_requested_) cluster_->submitted_root().raise(detail::stop_level::cancel);
  return true;
}

void runtime::stop() noexcept {
  refuse_own_core("runtime::stop()");
  const std::lock_guard stopping(life_cycle_);
  if (!cluster_) return;

  std::unique_lock hold(state_);
  accepting_ = false;
  cluster_->submitted_root().raise(detail::stop_level::cancel);
  all_done_.wait(hold, [this] { return submitted_ == 0; });
  hold.unlock();
  cluster_->stop();

  hold.lock();
  last_counters_ = cluster_->counters();
  stop_requested_ = false;
  const std::shared_ptr<threaded_cluster> stopped = std::move(cluster_);
  hold.unlock();  // destroying `stopped` waits for the log to be written
}

void runtime::request_stop() noexcept {
  const std::lock_guard hold(state_);
  stop_requested_ = true;
  if (accepting_) cluster_->submitted_root().raise(detail::stop_level::cancel);
}

void runtime::launch(detail::new_fiber fiber, const spawn_options& options) {
  const std::lock_guard hold(state_);
  if (!accepting_) throw std::logic_error("cannot submit to a runtime that is not running");
  cluster_->submit(std::move(fiber), options);
  ++submitted_;
}

void runtime::submitted_fiber_done() noexcept {
  const std::lock_guard hold(state_);
  if (--submitted_ == 0) all_done_.notify_all();
}

void runtime::refuse_own_core(const char* operation) const noexcept {
  if (detail::scheduler::current() == nullptr) return;
  const std::lock_guard hold(state_);
  if (&cluster::current(operation) == cluster_.get()) {
    detail::panic(fmt::format(
        "{} would block one of the runtime's own cores for ever: from a fiber, use weft::spawn() "
        "or weft::request_stop()",
        operation));
  }
}

std::vector<counter_values> runtime::counters() const {
  const std::lock_guard hold(state_);
  return cluster_ ? cluster_->counters() : last_counters_;
}

std::shared_ptr<threaded_cluster> runtime::present_run() const {
  const std::lock_guard hold(state_);
  return cluster_;
}

std::string runtime::metrics() const {
  const auto cores = present_run();
  return cores ? detail::metrics_text(*cores) : std::string();
}

std::string runtime::dump_fibers() const {
  const auto cores = present_run();
  return cores ? detail::describe_fibers(*cores, now()) : std::string();
}

void runtime::set_steal_mode(steal_mode mode) {
  const auto cores = present_run();
  if (!cores) throw std::logic_error("cannot set the steal mode of a runtime that is not running");
  cores->steal().set(mode);
  let_own_core_follow(*cores);
}

steal_mode runtime::current_steal_mode() const {
  const std::lock_guard hold(state_);
  return cluster_ ? cluster_->steal().mode() : settings_.steal;
}

config runtime::settings() const {
  const std::lock_guard hold(state_);
  return settings_;
}

void request_stop() noexcept {
  cluster::current("request_stop()").submitted_root().raise(detail::stop_level::cancel);
}

detail::service_state& detail::own_service(const char* operation) noexcept {
  return event_loop::of(scheduler::required(operation)).diagnostics().service();
}

void set_ready(bool ready) noexcept {
  detail::own_service("set_ready()").declare(ready);
}

const config& current_config() noexcept {
  return cluster::current("current_config()").settings();
}

void set_steal_mode(steal_mode mode) {
  cluster& cores = cluster::current("set_steal_mode()");
  cores.steal().set(mode);
  let_own_core_follow(cores);
}

steal_mode current_steal_mode() noexcept {
  return cluster::current("current_steal_mode()").steal().mode();
}

std::string dump_fibers() {
  detail::require_fiber("dump_fibers()");
  cluster& cores = cluster::current("dump_fibers()");
  const shield regardless;
  return blocking([&cores, when = now()] { return detail::describe_fibers(cores, when); }).value();
}

std::vector<counter_values> read_counters() {
  return cluster::current("read_counters()").counters();
}

}  // namespace weft
