#include "net/src/http/route_meter.hpp"

#include "reactor/src/sim/simulated_world.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <new>

namespace weft::http::detail {
namespace {

constexpr std::size_t most_routes = 1000;

struct families {
  template <class Metric>
  [[nodiscard]] metrics::family<Metric> by_route(metrics::detail::heading about) const {
    constexpr std::size_t status_classes = 5;
    about.of_runtime = true;
    about.scope = scope;
    return {std::move(about), {"method", "route", "status"}, (most_routes + 2) * status_classes};
  }

  std::uint64_t scope = 0;
  metrics::family<metrics::counter> requests =
      by_route<metrics::counter>({metrics::detail::kind::counter, "weft_http_requests_total",
                                  "HTTP requests that were answered"});
  metrics::family<metrics::histogram> durations = by_route<metrics::histogram>(
      {metrics::detail::kind::histogram,
       "weft_http_request_duration_seconds",
       "Time from when an HTTP request had been read until its response was ready to send",
       {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10}});
};

struct server_metrics : families {
  route_meter unrouted{"any", "none"};
  route_meter beyond_limit{metrics::overflow, metrics::overflow};
  std::mutex mutex;  // guards `routes`
  std::map<std::pair<std::string, std::string>, route_meter> routes;
};

server_metrics& all_routes() {
  static auto* const instance = new server_metrics;  // never destroyed: a server may outlive it
  return *instance;
}

/// Each simulated program counts from zero, or a seed would depend on the runs before it.
families& of_simulated_program(weft::detail::simulated_world& world) {
  std::shared_ptr<void>& kept = world.running_runtime().http_metrics;
  if (!kept) {
    kept =
        std::shared_ptr<families>(new families{weft::detail::cluster::current("a response").id()});
  }
  return *static_cast<families*>(kept.get());
}

}  // namespace

route_meter& route_meter::of(std::string_view method, std::string_view pattern) {
  server_metrics& all = all_routes();
  const std::pair<std::string, std::string> key(method, pattern);
  const std::lock_guard hold(all.mutex);
  if (all.routes.size() == most_routes && !all.routes.contains(key)) return all.beyond_limit;
  return all.routes.try_emplace(key, method, pattern).first->second;
}

route_meter::status_class& route_meter::metrics_for(int status) {
  status_class& found = classes_[static_cast<std::size_t>(status / 100 - 1)];
  if (found.durations.load(std::memory_order_acquire) == nullptr) [[unlikely]] {
    const std::string name = fmt::format("{}xx", status / 100);
    server_metrics& all = all_routes();
    found.requests.store(&all.requests.with(method_, pattern_, name), std::memory_order_release);
    found.durations.store(&all.durations.with(method_, pattern_, name), std::memory_order_release);
  }
  return found;
}

void route_meter::count(route_meter* route, int status, duration taken) noexcept {
  try {
    route_meter& meter = route != nullptr ? *route : all_routes().unrouted;
    const double seconds = std::chrono::duration<double>(taken).count();
    if (auto* const world = weft::detail::simulated_world::current()) [[unlikely]] {
      families& own = of_simulated_program(*world);
      const std::string name = fmt::format("{}xx", status / 100);
      own.requests.with(meter.method_, meter.pattern_, name).add();
      return own.durations.with(meter.method_, meter.pattern_, name).observe(seconds);
    }
    const status_class& found = meter.metrics_for(status);
    found.requests.load(std::memory_order_acquire)->add();
    found.durations.load(std::memory_order_acquire)->observe(seconds);
  } catch (const std::bad_alloc&) {
    // A request that was answered must not fail for want of its metric.
  }
}

}  // namespace weft::http::detail
