#include "compare/run/run.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/scope.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/net/socket.hpp>
#include <weft/reactor/simulated_host.hpp>
#include "common/interruption.hpp"
#include "common/statistics.hpp"
#include "compare/load/wire.hpp"
#include "compare/run/figures.hpp"
#include "compare/run/server_metrics.hpp"
#include "httpd/service.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <numeric>
#include <span>

namespace weft::compare {
namespace {

/// An open loop of requests. It is for the fibers of one core.
class simulated_generator {
 public:
  simulated_generator(const load& offered, const schedule& planned)
      : offered_(offered), planned_(planned), samples_(planned.requests.size()) {}

  /// One at a time, so that the server spreads them over its cores in their order. Each is tried
  /// with a request, as a real one is.
  void connect(const net::address& server, duration patience) {
    const auto commonest = std::ranges::max_element(offered_.classes, {}, &request_class::share);
    const planned_request trial{.kind = static_cast<unsigned>(commonest - offered_.classes.begin()),
                                .key = 1};
    while (sockets_.size() < planned_.connections) {
      result<net::socket> made = net::connect(server);
      if (!made) throw std::runtime_error("the service has returned, or closed its listener");
      net::socket& added = sockets_.emplace_back(std::move(*made));
      static_cast<void>(added.write_all(encode(offered_, trial)));
      for (std::string received; read_reply(offered_, *commonest, received).text.empty();) {
        if (with_timeout(patience, [&] { return read_more(added, received); })) continue;
        throw std::runtime_error(
            fmt::format("the service did not answer {} within --start-timeout, on the listener "
                        "that it was given",
                        commonest->name));
      }
    }
  }

  void run(duration patience) {
    const std::vector<planned_request>& requests = planned_.requests;
    start_ = now();
    const time_point give_up =
        start_ + (requests.empty() ? duration() : requests.back().at) + patience;
    std::vector<std::vector<std::size_t>> by_connection(planned_.connections);
    for (std::size_t index = 0; index < requests.size(); ++index) {
      by_connection[requests[index].connection].push_back(index);
      samples_[index].latency = give_up - due(index);
    }
    with_deadline(give_up, [&] {
      with_scope([&](scope& readers) {
        for (unsigned each = 0; each < planned_.connections; ++each) {
          readers.spawn([&, each] { read_replies(sockets_[each], by_connection[each]); });
        }
        send_requests();
      });
    });
  }

  [[nodiscard]] const std::vector<sample>& samples() const noexcept { return samples_; }

 private:
  [[nodiscard]] time_point due(std::size_t index) const noexcept {
    return start_ + planned_.requests[index].at;
  }

  void send_requests() {
    for (std::size_t index = 0; index < samples_.size(); ++index) {
      tools::throw_if_interrupted();
      // A timer would be less exact.
      if (due(index) > now() && !simulated_io(due(index))) return;
      samples_[index].lag = now() - due(index);
      const planned_request& request = planned_.requests[index];
      // After a failure, the connection's reader says more.
      static_cast<void>(sockets_[request.connection].write_all(encode(offered_, request)));
    }
  }

  /// Returns false if the fiber's deadline has passed.
  static bool read_more(net::socket& server, std::string& received) {
    std::array<char, 2048> bytes{};
    const result<std::size_t> count = server.read_some(bytes);
    if (!check_cancelled()) return false;
    if (!count) throw std::system_error(count.error(), "the server has ended a connection");
    received.append(bytes.data(), *count);
    return true;
  }

  void read_replies(net::socket& server, std::span<const std::size_t> expected) {
    for (std::string received; !expected.empty() && read_more(server, received);) {
      for (; !expected.empty(); expected = expected.subspan(1)) {
        const std::size_t index = expected.front();
        const reply next =
            read_reply(offered_, offered_.classes[planned_.requests[index].kind], received);
        if (next.text.empty()) break;
        samples_[index].latency = now() - due(index);
        samples_[index].answered = true;
        samples_[index].is_error = next.is_error;
        received.erase(0, next.text.size());
      }
    }
  }

  const load& offered_;
  const schedule& planned_;
  std::vector<sample> samples_;
  std::vector<net::socket> sockets_;
  time_point start_;
};

service service_for(const experiment& settings, const load& offered) {
  if (settings.own_service) return settings.own_service;
  // weft-httpd's own background step would take too long to simulate.
  const httpd::settings chosen{.has_background = offered.has_background,
                               .background_step = std::chrono::microseconds(10),
                               .shed_after = offered.shed_after};
  return [chosen](net::listener door) { httpd::serve(std::move(door), chosen); };
}

duration cpu_time_of(const simulation::summary& done) {
  return std::accumulate(done.cpu_time.begin(), done.cpu_time.end(), duration());
}

run_figures figures_of(const experiment& settings, const load& offered, const schedule& planned,
                       simulated::host& server) {
  simulated_generator generator(offered, planned);
  server.wait_until_listening();
  generator.connect(net::address::parse(server.address() + ":80").value(), settings.start_timeout);
  sleep_for(std::chrono::milliseconds(5)).value();  // The server goes idle.
  const simulation::summary before = server.summary();
  generator.run(settings.patience());
  const simulation::summary after = server.summary();
  server.signal(SIGKILL);  // A drain would finish a backlog that nobody waits for.

  run_figures figures = summarise(offered, planned, generator.samples(), settings.warm_up);
  figures.server = counted_between(before.metrics, after.metrics, after.elapsed - before.elapsed);
  if (const auto answered = std::ranges::count_if(generator.samples(), &sample::answered);
      answered > 0) {
    figures.cpu_us_per_request = tools::in_microseconds(cpu_time_of(after) - cpu_time_of(before)) /
                                 static_cast<double>(answered);
  }
  return figures;
}

}  // namespace

run_outcome run_simulated(const experiment& settings, const load& offered, const schedule& planned,
                          steal_mode mode, std::uint64_t seed) {
  const modelled_costs costs = settings.simulated.value_or(modelled_costs());
  const network_options network{.least_delay = costs.client / 2,
                                .most_delay = costs.client / 2,
                                .cut_chance = 0,
                                .buffer_bytes = std::size_t{1} << 30,
                                .backlog = most_simulated_connections};
  simulation world(
      {.cores = 1, .stack_size = std::size_t{64} << 10},
      {.seed = seed, .costs = simulated_costs::none(), .jitter = {}, .network = network});
  return {.figures = world.run([&] {
    simulated::host server("server",
                           {settings.config_for(mode), static_cast<const simulated_costs&>(costs)});
    server.start([serve = service_for(settings, offered)] { serve(net::listen("0.0.0.0:80")); });
    return figures_of(settings, offered, planned, server);
  })};
}

}  // namespace weft::compare
