// Turns the options into an experiment: checks that they go together, and fills in the defaults.
#include "compare/options/options.hpp"

#include "common/http2_filter.hpp"
#include "common/machine.hpp"
#include "compare/load/wire.hpp"
#include "compare/run/admin_client.hpp"
#include "compare/run/comparison.hpp"
#include "compare/run/server_metrics.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <stdexcept>

namespace weft::compare {
namespace {

using namespace std::chrono_literals;

/// The generator's one thread can send about this many requests a second, and still be on time.
constexpr double highest_usual_rate = 50'000;

constexpr double fewest_requests = 20;

/// Beside a service's own traffic, this many requests a second give a window of two seconds its
/// p99.
constexpr double probe_rate = 200;

void insist(bool condition, std::string_view message) {
  if (!condition) throw std::invalid_argument(std::string(message));
}

bool speaks_redis(const options& asked) {
  return !asked.redis.empty() || asked.url.scheme == protocol::redis;
}

void check_combination(const options& asked) {
  const auto any_given = [&](std::initializer_list<const char*> names) {
    return std::ranges::any_of(names, [&](const char* name) { return asked.line.given(name); });
  };
  const experiment& direct = asked.direct;
  const bool own_requests =
      any_given({"--http", "--redis"}) || !asked.url.path.empty() || speaks_redis(asked);
  const bool elsewhere = direct.own_server || direct.address;
  insist(!direct.own_server || !direct.command.empty(), "the server's command must follow --");
  insist(!speaks_redis(asked) || (asked.http.empty() && asked.url.scheme != protocol::http),
         "a server gets HTTP or Redis requests, not both");
  insist(asked.http.empty() || asked.url.path.empty(),
         "the URL's path is a request too: leave it out, and give whole paths to --http");
  for (const std::string& each : asked.expected) {
    insist((each[0] > '9') == speaks_redis(asked),
           "--expect takes statuses for HTTP, and the first words of errors for Redis");
  }
  insist(asked.redis.empty() || elsewhere || direct.own_service,
         "--redis needs a server: put its command after --, or use --connect");
  insist(!speaks_redis(asked) || !any_given({"--header", "--metrics-path"}),
         "--header and --metrics-path are for HTTP");
  if (direct.http2) {
    insist(!speaks_redis(asked), "--http2 is for HTTP, not Redis");
    insist(!asked.simulate, "--simulate does not speak HTTP/2: leave out --http2");
    insist(asked.chosen_task == options::task::compare, "tradeoffs and costs take no --http2");
    insist(tools::has_http2_filter(), "--http2 needs a build of weft with nghttp2");
  }
  insist(!own_requests || asked.scenarios.empty(),
         "--scenario does not go with requests of your own");
  insist(own_requests || !any_given({"--keys", "--zipf"}),
         "--keys and --zipf are for {key} in --http or --redis");
  insist(!asked.simulate || !elsewhere,
         "--simulate runs weft-httpd's routes or a service that is linked in, not a server");
  insist(!asked.url.tls_name.empty() || !any_given({"--tls-ca"}),
         "--tls-ca is for --connect with https:// or rediss://");
  insist(asked.simulate || !any_given({"--cost"}), "--cost is for --simulate");
  insist(!asked.simulate || !asked.time, "a simulation repeats exactly, so it takes no --time");
  const bool running = direct.address && !direct.own_server;
  insist(running || !any_given({"--pid", "--metrics-path", "--admin"}),
         "--pid, --metrics-path and --admin are for a server that is running already: name it with "
         "--connect");
  insist(!running || !any_given({"--backend", "--chaos"}),
         "a running server's driver and chaos cannot be changed: put its command after --");
  insist(!running || direct.admin || !any_given({"--steal"}),
         "a running server's mode is changed through its --weft-admin: name that with --admin");
  insist(!direct.admin || !any_given({"--slo", "--sweep", "--metrics-path"}),
         "with --admin the load stays light, and the metrics come from there: leave out --slo, "
         "--sweep "
         "and --metrics-path");
  insist(!asked.skew || own_requests || elsewhere || direct.own_service || !asked.scenarios.empty(),
         "the dials have different units, so --skew needs --scenario (see --list)");
  insist(asked.chosen_task == options::task::compare ||
             !(elsewhere || own_requests || asked.simulate ||
               any_given({"--scenario", "--slo", "--rate", "--sweep"})),
         "tradeoffs and costs bring their own loads and server");
}

std::vector<steal_mode> modes_to_compare(const options& asked) {
  const steal_mode chosen = asked.line.settings.steal;
  const bool one_chosen = asked.line.given("--steal");
  const bool fixed = asked.direct.address && !asked.direct.own_server && !asked.direct.admin;
  if (fixed || (one_chosen && chosen == steal_mode::off) ||
      asked.chosen_task == options::task::costs) {
    return {steal_mode::off};
  }
  insist(stealing_available() || asked.direct.own_server || asked.direct.admin,
         "this build of weft has no stealing to compare: use --steal off");
  if (one_chosen) return {steal_mode::off, chosen};
  return {steal_mode::off, steal_mode::queue, steal_mode::on};
}

/// With four CPUs or more, the server by default leaves some to the generator and the kernel.
void share_out_cpus(experiment& settings) {
  const std::vector<unsigned> cpus = tools::usable_cpus();
  const unsigned available = available_cores();
  unsigned& cores = settings.server.cores;
  if (settings.admin) cores = cores_in(metrics_at(*settings.admin));
  if (cores == 0)
    cores = available < 4 || settings.already_running() ? available
                                                        : available - std::max(available / 8, 1U);
  if (settings.command.empty() || cores >= available) return;
  settings.server_cpus.assign(cpus.begin(), cpus.begin() + cores);
  settings.generator_cpus.assign(cpus.begin() + cores, cpus.end());
}

load own_load(const options& asked, unsigned cores) {
  load mix{.name = "your requests",
           .description =
               fmt::format("keys from 1 to {}, Zipf with exponent {}", asked.keys, asked.zipf),
           .skew = asked.skew.value_or(0),
           .requests_per_second = asked.simulate ? 1000.0 * cores : 2000,
           .classes = speaks_redis(asked) ? asked.redis : asked.http,
           .protocol = speaks_redis(asked) ? protocol::redis : protocol::http,
           .greeting = asked.url.greeting,
           .key_exponent = asked.zipf,
           .keys = asked.keys};
  if (mix.classes.empty()) {
    const std::string path = asked.url.path.empty() ? "/" : asked.url.path;
    mix.classes = {parse_request(mix.protocol, speaks_redis(asked) ? "GET key:{key}" : path)};
  }
  const auto has_key = [](const request_class& kind) {
    return std::ranges::any_of(kind.words, [](const std::string& word) {
      return word.find("{key}") != std::string::npos;
    });
  };
  if (std::ranges::none_of(mix.classes, has_key)) mix.description = "no keys";
  double weights = 0;
  for (const request_class& each : mix.classes) weights += each.share;
  for (request_class& each : mix.classes) each.share /= weights;
  if (mix.skew > 0) {
    mix.hot_share = hot_share_for(mix.skew, cores);
    mix.description +=
        fmt::format(", {:.3g}% of the requests over one core's connections", *mix.hot_share * 100);
  }
  return mix;
}

std::vector<load> choose_loads(const options& asked, const experiment& settings) {
  std::vector<load> loads;
  loads.reserve(asked.scenarios.size());
  for (const auto& [kind, skew] : asked.scenarios)
    loads.push_back(kind->make(skew ? skew : asked.skew, settings.server.cores));
  if (loads.empty() &&
      (settings.own_server || settings.own_service || settings.address || !asked.http.empty())) {
    loads.push_back(own_load(asked, settings.server.cores));
  } else if (loads.empty()) {
    for (const scenario& each : all_scenarios()) {
      if (each.in_quick_run || !asked.quick) loads.push_back(each.make({}, settings.server.cores));
    }
    // A search takes many runs, so a quick one covers only three loads.
    if (asked.quick && settings.slo) loads.resize(3);
  }
  for (load& each : loads) {
    each.headers = asked.headers;
    if (!asked.url.host.empty() && !has_header(each.headers, "Host:")) {
      each.headers.push_back(parse_header("Host: " + asked.url.host));
    }
    each.expected.insert(each.expected.end(), asked.expected.begin(), asked.expected.end());
    if ((settings.own_server || settings.own_service) &&
        (each.has_background || each.shed_after > duration()))
      each.description += " (if your server's own options turn that on)";
    each.tls = settings.tls;
    each.http2 = settings.http2;
    if (asked.connections != 0 || each.connections == 0 || settings.admin)
      each.connections = settings.connections;
    if (const unsigned cores = settings.server.cores; settings.simulated)
      each.connections = std::min(each.connections, most_simulated_connections / cores * cores);
    double& rate = each.requests_per_second;
    if (settings.admin) rate = probe_rate;
    rate = asked.rate.value_or(settings.simulated ? rate : std::min(rate, highest_usual_rate));
  }
  return loads;
}

duration choose_length(const options& asked, experiment trial) {
  using seconds = std::chrono::duration<double>;
  if (asked.run_ms != 0) return asked.run_ms * 1ms;
  trial.length = 1s;
  trial.warm_up = 100ms;
  double wanted = trial.admin ? 2 : 1;
  if (trial.simulated) {
    // A simulation's running time grows with the number of requests, and with how often each core
    // checks the others for work.
    double fastest = 0;
    for (const load& each : trial.loads) fastest = std::max(fastest, each.requests_per_second);
    const double affordable = (asked.quick ? 3e6 : 20e6) / (1 + trial.server.cores / 64.0);
    wanted = std::min(affordable / (scheduled_seconds(trial) * fastest), 10.0);
  } else if (asked.quick) {
    constexpr double for_schedules = 22;
    wanted = for_schedules / scheduled_seconds(trial);
    for (const load& each : trial.loads) {
      wanted =
          std::max(wanted, (fewest_requests + 1) / (each.requests_per_second * each.length_factor));
    }
    wanted = std::min(wanted, 1.0);
  }
  return std::chrono::ceil<std::chrono::milliseconds>(seconds(wanted));
}

void check_sizes(const experiment& settings) {
  const double most_multiple =
      settings.sweep.empty() ? 1 : std::max(std::ranges::max(settings.sweep), 1.0);
  for (const load& each : settings.loads) {
    const auto requests_in = [&](duration span) {
      return each.requests_per_second * std::chrono::duration<double>(span).count();
    };
    insist(requests_in(settings.run_time(each)) * most_multiple <= most_requests_in_a_run,
           "a run has at most ten million requests: lower --rate or --run-ms");
    insist(requests_in(settings.run_time(each) - settings.warm_up) >= fewest_requests,
           "a run needs at least 20 requests, and a p99 some hundreds: raise --rate or --run-ms");
  }
}

}  // namespace

experiment design_experiment(const options& asked) {
  check_combination(asked);
  experiment settings = asked.direct;
  settings.server = asked.line.settings;
  settings.modes = modes_to_compare(asked);
  if (!asked.url.tls_name.empty()) settings.tls.emplace(asked.url.tls_name, asked.tls_roots);
  if (asked.simulate) {
    settings.simulated = asked.costs;
    if (settings.server.cores == 0)
      settings.server.cores = std::min(available_cores(), most_simulated_cores);
    insist(settings.server.cores <= most_simulated_cores,
           fmt::format("--simulate takes at most {} cores", most_simulated_cores));
    insist(settings.server.backend != backend::epoll, "--simulate models io_uring, not epoll");
  } else {
    if (!settings.own_server && !settings.address) {
      settings.command = {
          std::filesystem::read_symlink("/proc/self/exe").replace_filename("weft-httpd"),
          "--port=0"};
    }
    share_out_cpus(settings);
    // A generator that shares the server's CPUs keeps preempting its cores, and the kernel then
    // moves two cores onto one CPU. That would not happen in a deployment, so the cores are pinned.
    if (!settings.already_running() && settings.server_cpus.empty() &&
        !asked.line.given("--weft-cpus")) {
      settings.server.pin_threads = true;
    }
  }
  const unsigned cores = settings.server.cores;
  const unsigned usual_connections =
      settings.admin ? std::max(16U, 2 * cores) : std::max(128U, 16 * cores);
  const unsigned connections = asked.connections != 0 ? asked.connections : usual_connections;
  insist(!asked.simulate || connections <= most_simulated_connections,
         fmt::format("--simulate takes at most {} connections", most_simulated_connections));
  // The streams of one connection can use every core, so the cores need not have one each.
  const bool exact = settings.http2 && asked.connections != 0;
  settings.connections = exact ? connections : (connections + cores - 1) / cores * cores;

  settings.loads = choose_loads(asked, settings);
  settings.probes = !settings.command.empty() && !settings.own_server && asked.scenarios.empty() &&
                    asked.http.empty();
  settings.repeats = asked.repeats != 0 ? asked.repeats : 5;
  settings.sweep = asked.sweep.value_or(settings.slo || settings.admin ? std::vector<double>()
                                        : asked.quick                  ? std::vector{1.6}
                                                      : std::vector{0.5, 1.4, 1.8});
  settings.length = choose_length(asked, settings);
  settings.warm_up = settings.length / 10;
  if (asked.quick && !settings.own_server && !settings.address) settings.least_patience = 250ms;
  if (asked.repeats == 0 || asked.time) settings.doublings = asked.quick ? 1 : 3;
  settings.time_limit = asked.time;
  if (asked.quick && !asked.time && !settings.simulated) settings.time_limit = 42s;
  check_sizes(settings);
  return settings;
}

}  // namespace weft::compare
