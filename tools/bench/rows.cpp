// The rows, with their targets. docs/performance.md describes each.
#include "group_rows.hpp"
#include "http2_rows.hpp"
#include "program_arms.hpp"
#include "row.hpp"
#include "server_arms.hpp"
#include "tail_arms.hpp"
#include "tls_arms.hpp"

#include <utility>

namespace weft::bench {
namespace {

constexpr program boost_fiber{"boost-fiber", origin::peers};
constexpr program tokio_tasks{"tokio-tasks", origin::peers};
constexpr program go_peer{"go-peer", origin::peers};
constexpr program limits{"bare-limits", origin::peers};
constexpr program httpd{"weft-httpd"};
constexpr program kv{"weft-kv"};

/// This shows what `on` costs apart from looking for stuck cores.
constexpr const char* seldom_watched = "--weft-rescue-us=500000";

std::vector<arm> every_runtime(const char* work) {
  return {{"weft", pinned_work(work)},
          {"weft-mobile", mobile_work(work)},
          {"boost", peer_work(boost_fiber, work)},
          {"tokio", peer_work(tokio_tasks, work)},
          {"go", peer_work(go_peer, work)}};
}

/// weft should be `times` as fast as `rival`.
row scheduling_row(const char* work, const char* title, const char* rival, double times) {
  row made{work,
           title,
           every_runtime(work),
           {ratio("ns", rival, "weft", at_least(times)), ratio("ns", rival, "weft-mobile"),
            ratio("ns", "weft", "switch")}};
  made.arms.push_back({"switch", peer_work(limits, "switch")});
  return made;
}

row burst_row() {
  row made = scheduling_row("burst", "spawn 10,000, then join: each", "tokio", 3);
  made.comparisons.push_back(ratio("ns", "weft-mobile", "weft", at_most(2)));
  return made;
}

/// The target is for the core-local channel, since Boost.Fiber's has one thread here too.
row ping_pong_row() {
  row made = scheduling_row("ping-pong", "a round trip over two channels", "boost", 5);
  made.arms.push_back({"weft-local", pinned_work("ping-pong-local")});
  made.comparisons.insert(
      made.comparisons.begin(),
      ratio("ns", "boost", "weft-local", std::exchange(made.comparisons[0].target, {})));
  return made;
}

row accept_row() {
  return {"accept",
          "clients taken from the backlog, on an idle core and beside 20 busy fibers",
          {{"idle", pinned_work("accept-idle", 2)}, {"busy", pinned_work("accept-busy", 2)}},
          {ratio("accepts_per_s", "busy", "idle", at_least(0.5))}};
}

row timer_row() {
  return {
      "timer",
      "arm and cancel a timer, with a thousand or a million pending",
      {{"weft-1k", pinned_work("timer-1k")},
       {"weft-1m", pinned_work("timer-1m")},
       {"go-1k", peer_work(go_peer, "timer-1k")},
       {"go-1m", peer_work(go_peer, "timer-1m")}},
      {ratio("ns", "go-1k", "weft-1k", at_least(7)), ratio("ns", "go-1m", "weft-1m", at_least(7)),
       ratio("ns", "weft-1m", "weft-1k", at_most(1.25))}};
}

row call_row(const char* work, const char* title, double round_trips) {
  return {work,
          title,
          {{"weft", pinned_work(work, 2)},
           {"weft-mobile", mobile_work(work)},
           {"cache-line", peer_work(limits, "cache-line", 2)}},
          {ratio("ns", "weft", "cache-line", at_most(round_trips)),
           ratio("ns", "weft-mobile", "cache-line")}};
}

row call_asleep_row() {
  return {"call-asleep",
          "a call to a core that has slept for 3 ms",
          {{"off", pinned_work("call-asleep", 2)}, {"on", mobile_work("call-asleep")}},
          {ratio("median_us", "on", "off", at_most(0.05))}};
}

row partition_call_row() {
  row made{"partition-call", "a call by key with stealing off, to this core and another", {}, {}};
  for (const char* work : {"shard-here", "partition-here", "shard-there", "partition-there"}) {
    made.arms.push_back({work, pinned_work(work, 2)});
  }
  made.comparisons = {ratio("ns", "partition-here", "shard-here", at_most(1.1)),
                      ratio("ns", "partition-there", "shard-there", at_most(1.1))};
  return made;
}

row sleep_row() {
  constexpr target never{relation::always_at_most, 0};
  return {"sleep",
          "a sleep of 100 µs",
          every_runtime("sleep"),
          {{.value = {"weft", "median_us"}, .target = at_most(130)},
           {.value = {"weft", "early"}, .target = never},
           {.value = {"weft-mobile", "early"}, .target = never}}};
}

row sleepers_row() {
  return {.name = "sleepers",
          .title = "memory for each of a million sleeping fibers",
          .arms = {{"weft", needing_memory(7, pinned_work("sleepers"))},
                   {"weft-mobile", needing_memory(7, mobile_work("sleepers"))},
                   {"tokio", needing_memory(1, peer_work(tokio_tasks, "sleepers"))},
                   {"go", needing_memory(4, peer_work(go_peer, "sleepers"))}},
          .comparisons = {{.value = {"weft", "bytes"}, .target = at_most(4400)},
                          {{"weft", "bytes_left"}, term{"weft", "bytes"}, at_most(0.01)}},
          .once = true};
}

row echo_row() {
  return {"echo",
          "TCP echo, CPU per request",
          {{"weft", under_load(weft_server({"weft-bench-echo"}), echo_traffic)},
           {"ring", under_load(peer_server({"ring-echo", origin::peers}), echo_traffic)},
           {"tokio", under_load(peer_server({"tokio-echo", origin::peers}), echo_traffic)},
           {"go", under_load(peer_server(go_peer), echo_traffic)}},
          {ratio("cpu_us", "weft", "ring", at_most(1.05)),
           ratio("cpu_us", "weft", "tokio", target{relation::below, 1}),
           ratio("cpu_us", "weft", "go")}};
}

measurement under_http(server which, unsigned depth = 1) {
  return under_load(std::move(which), [depth] { return http_traffic(depth); });
}

row http_row() {
  const server ring = peer_server({"ring-echo", origin::peers}, {"--with", "http-reply"});
  return {
      "http",
      "weft-httpd, CPU per request",
      {{"weft", under_http(weft_server(httpd))},
       {"ring", under_http(ring)},
       {"nginx", under_http(nginx_server())},
       {"weft-wrk", under_wrk(weft_server(httpd))},
       {"ring-wrk", under_wrk(ring)}},
      {ratio("cpu_us", "weft", "ring", at_most(1.05)),
       ratio("cpu_us", "weft-wrk", "ring-wrk", at_most(1.05)), ratio("cpu_us", "weft", "nginx")}};
}

row against_nginx(const char* name, const char* title, measurement (*measure)(tls_peer)) {
  return {name,
          title,
          {{"weft", measure(tls_peer::weft)}, {"nginx", measure(tls_peer::nginx)}},
          {ratio("cpu_us", "weft", "nginx", at_most(1))}};
}

row idle_tls_row() {
  row made = against_nginx("idle-tls", "memory for each idle TLS connection", idle_https);
  made.comparisons = {{.value = {"weft", "bytes"}, .target = at_most(48 << 10)}};
  made.once = true;
  return made;
}

server kv_in_memory() {
  return weft_server(kv, 1, steal_mode::off, {"--memory-only"});
}

row kv_row() {
  return {"kv",
          "weft-kv in memory, CPU per request at pipeline depth 16",
          {{"weft", under_load(kv_in_memory(), redis_traffic)},
           {"redis", under_load(redis_server(), redis_traffic)},
           {"weft-benchmark", under_redis_benchmark(kv_in_memory())},
           {"redis-benchmark", under_redis_benchmark(redis_server())}},
          {ratio("cpu_us", "weft", "redis", at_most(0.6)),
           ratio("cpu_us", "weft-benchmark", "redis-benchmark", at_most(0.6))}};
}

row durable_kv_row(const char* name, const char* title, unsigned depth) {
  const auto under_sets = [depth](server which) {
    return under_load(std::move(which), [depth] { return redis_set_traffic(depth); });
  };
  return {name,
          title,
          {{"weft", under_sets(with_folder(weft_server(kv)))},
           {"weft-2-cores", under_sets(with_folder(weft_server(kv, 2)))},
           {"redis", under_sets(redis_server({"--appendonly", "yes", "--appendfsync", "always"}))}},
          {ratio("requests_per_s", "weft", "redis", at_least(1)),
           ratio("requests_per_s", "weft-2-cores", "weft", at_least(1))}};
}

row kv_memory_row() {
  return {.name = "kv-memory",
          .title = "memory for each of a million small keys",
          .arms = {{"weft", holding_keys(kv_in_memory())}, {"redis", holding_keys(redis_server())}},
          .comparisons = {ratio("bytes", "weft", "redis", at_most(1))},
          .once = true};
}

row reads_row() {
  return {"reads",
          "4 KiB direct random reads at depth 32",
          {{"weft", file_work("reads")}, {"fio", fio_reads}},
          {ratio("reads_per_s", "weft", "fio", at_least(0.95))}};
}

measurement weft_under(const char* scenario, steal_mode steal,
                       const std::vector<std::string>& options = {}) {
  return under_scenario(scenario, weft_server(httpd, 2, steal, options));
}

server tokio_httpd(std::vector<std::string> options = {}) {
  options.insert(options.end(), {"--cores", "2"});
  return peer_server({"tokio-httpd", origin::peers}, options, 2);
}

measurement tokio_under(const char* scenario, std::vector<std::string> options = {}) {
  return under_scenario(scenario, tokio_httpd(std::move(options)));
}

row stuck_core_row() {
  const char* const stuck = "stuck core";
  return {"stuck-core",
          "short requests behind rare 5 ms ones",
          {{"on", weft_under(stuck, steal_mode::on)},
           {"eager", weft_under(stuck, steal_mode::on, {"--weft-rescue-us=50"})},
           {"bound", weft_under(stuck, steal_mode::on, {"--weft-cpus=all"})},
           {"tokio", tokio_under(stuck)},
           {"on-less-off",
            extra_cpu(weft_under(stuck, steal_mode::off), weft_under(stuck, steal_mode::on))}},
          {ratio("p99_us", "tokio", "on", at_least(15)),
           ratio("p99_us", "tokio", "eager", at_least(20)),
           ratio("p99_us", "tokio", "bound"),
           {.value = {"on-less-off", "more_cores"}, .target = at_most(0.1)}}};
}

row hot_core_row() {
  return {"hot-core",
          "90% of the requests over one core's connections",
          {{"on", weft_under("hot core", steal_mode::on)},
           {"bound", weft_under("hot core", steal_mode::on, {"--weft-cpus=all"})},
           {"tokio", tokio_under("hot core")}},
          {ratio("p99_us", "on", "tokio", at_most(0.7)), ratio("p99_us", "bound", "tokio")}};
}

row stuck_shard_row() {
  const char* const stuck = "stuck shard";
  return {
      "stuck-shard",
      "requests that call a shard, behind rare 5 ms ones",
      {{"on", weft_under(stuck, steal_mode::on)},
       {"no-shard", weft_under("stuck core", steal_mode::on)},
       {"bound", weft_under(stuck, steal_mode::on, {"--weft-cpus=all"})},
       {"bound-no-shard", weft_under("stuck core", steal_mode::on, {"--weft-cpus=all"})},
       {"tokio", tokio_under(stuck)}},
      {ratio("p99_us", "on", "no-shard", at_most(1.25)),
       ratio("p99_us", "bound", "bound-no-shard", at_most(1.25)), ratio("p98_us", "on", "no-shard"),
       ratio("p99_us", "tokio", "on"), ratio("p99_us", "tokio", "bound")}};
}

row light_count_row() {
  const auto lightly = [](steal_mode steal, const std::vector<std::string>& options = {}) {
    return under_open_load(light_counting(), weft_server(httpd, 2, steal, options));
  };
  return {"light-count",
          "a thousand requests a second that call a shard",
          {{"off", lightly(steal_mode::off)},
           {"on", lightly(steal_mode::on)},
           {"unwatched", lightly(steal_mode::on, {seldom_watched})}},
          {ratio("median_us", "on", "off", target{relation::below, 1}),
           ratio("cpu_us", "unwatched", "off", at_most(1)), ratio("cpu_us", "on", "off")}};
}

/// The arms of a scenario whose work is inside partitions.
std::vector<arm> partition_arms(const char* scenario, std::vector<std::string> for_tokio) {
  return {{"off", weft_under(scenario, steal_mode::off)},
          {"on", weft_under(scenario, steal_mode::on)},
          {"bound-off", weft_under(scenario, steal_mode::off, {"--weft-cpus=all"})},
          {"bound", weft_under(scenario, steal_mode::on, {"--weft-cpus=all"})},
          {"tokio", tokio_under(scenario, std::move(for_tokio))}};
}

row hot_shard_row() {
  return {"hot-shard",
          "90% of the requests for keys whose home is one core",
          partition_arms("hot shard", {}),
          {ratio("p99_us", "on", "off", at_most(0.25)), ratio("p99_us", "on", "tokio", at_most(1)),
           ratio("p99_us", "bound", "bound-off"), ratio("p99_us", "bound", "tokio")}};
}

row hot_key_row() {
  return {"hot-key",
          "Zipf keys, nine times in ten to read",
          partition_arms("hot key", {"--rwlock"}),
          {ratio("p99_us", "on", "off"), ratio("p99_us", "on", "tokio"),
           ratio("p99_us", "bound", "bound-off"), ratio("p99_us", "bound", "tokio")}};
}

measurement under_keys(server which, const char* route) {
  return under_load(std::move(which), [route] { return counting_traffic(route); });
}

row tally_row() {
  const server off = weft_server(httpd, 2, steal_mode::off);
  const server on = weft_server(httpd, 2, steal_mode::on);
  return {"tally",
          "a counter for each key, on two cores under even, full load",
          {{"off", under_keys(off, "/tally")},
           {"on", under_keys(on, "/tally")},
           {"count-off", under_keys(off, "/count")},
           {"count-on", under_keys(on, "/count")},
           {"tokio", under_keys(tokio_httpd(), "/tally")}},
          {ratio("cpu_us", "off", "tokio", at_most(1)), ratio("cpu_us", "on", "tokio", at_most(1)),
           ratio("cpu_us", "count-on", "count-off")}};
}

/// What a feature gains in the bare loop is the most that it could gain in weft.
row ring_features_row() {
  const auto ring_with = [](const char* feature, traffic (*kind)() = echo_traffic) {
    return under_load(peer_server({"ring-echo", origin::peers}, {"--with", feature}), kind);
  };
  row made{"ring-features",
           "the bare ring's TCP echo with each of io_uring's extras",
           {{"plain", ring_with("nothing")}},
           {}};
  for (const char* feature :
       {"provided-buffers", "multishot-receive", "registered-files", "zero-copy"}) {
    made.arms.push_back({feature, ring_with(feature)});
    made.comparisons.push_back(ratio("cpu_us", feature, "plain"));
  }
  made.arms.push_back({"plain-accept", ring_with("nothing", brief_echo_traffic)});
  made.arms.push_back({"multishot-accept", ring_with("multishot-accept", brief_echo_traffic)});
  made.comparisons.push_back(ratio("cpu_us", "multishot-accept", "plain-accept"));
  return made;
}

row price_of_on_row() {
  const server off = weft_server(httpd, 2, steal_mode::off);
  const server on = weft_server(httpd, 2, steal_mode::on);
  return {"price-of-on",
          "weft-httpd on two cores under even load: light, and full at pipeline depths 1 and 16",
          {{"off-light", under_open_load(light_spinning(), off)},
           {"on-light", under_open_load(light_spinning(), on)},
           {"unwatched", under_open_load(light_spinning(),
                                         weft_server(httpd, 2, steal_mode::on, {seldom_watched}))},
           {"off", under_http(off)},
           {"on", under_http(on)},
           {"off-16", under_http(off, 16)},
           {"on-16", under_http(on, 16)}},
          {ratio("cpu_us", "on-light", "off-light", at_most(1.05)),
           ratio("cpu_us", "unwatched", "off-light"), ratio("cpu_us", "on", "off", at_most(1.05)),
           ratio("cpu_us", "on-16", "off-16", at_most(1.05))}};
}

row price_of_switch_row() {
  const server plain = weft_server(httpd, 2, steal_mode::off);
  const server switchable = weft_server(httpd, 2, steal_mode::off, {"--weft-admin=0"});
  return {"price-of-switch",
          "weft-httpd on two cores with stealing off, with and without an admin port",
          {{"plain", under_http(plain)},
           {"admin", under_http(switchable)},
           {"plain-tally", under_keys(plain, "/tally")},
           {"admin-tally", under_keys(switchable, "/tally")}},
          {ratio("cpu_us", "admin", "plain", at_most(1.02)),
           ratio("cpu_us", "admin-tally", "plain-tally", at_most(1.02))}};
}

row first_stall_row() {
  return {
      "first-stall",
      "a timer behind the first stall after a quiet spell",
      {{"on", mobile_work("first-stall")}},
      {{.value = {"on", "median_us"}, .target = at_most(2000)}, {.value = {"on", "longest_us"}}}};
}

row price_of_layer_row() {
  return {"price-of-layer",
          "weft-httpd with stealing off, and built without it",
          {{"off", under_http(weft_server(httpd))},
           {"nosteal", under_http(weft_server({"weft-httpd-nosteal", origin::nosteal}))}},
          {ratio("cpu_us", "off", "nosteal", at_most(1.02))}};
}

}  // namespace

std::vector<row> all_rows() {
  return {
      scheduling_row("spawn", "spawn and join", "boost", 5),
      burst_row(),
      scheduling_row("yield", "yield, among 100 fibers", "boost", 2),
      ping_pong_row(),
      timer_row(),
      call_row("call", "a call to another core", 5),
      call_row("call-100", "100 calls to another core in flight: each", 0.7),
      call_asleep_row(),
      partition_call_row(),
      sleep_row(),
      sleepers_row(),
      accept_row(),
      echo_row(),
      http_row(),
      against_nginx("https", "weft-httpd with TLS, CPU per request", https_requests),
      against_nginx("handshake", "a full TLS handshake and one request, CPU for each",
                    https_handshakes),
      against_nginx("gateway", "weft-gateway, CPU per request", through_gateway),
      idle_tls_row(),
      http2_row(),
      http2_16_row(),
      grpc_row(),
      kv_row(),
      durable_kv_row("kv-durable", "durable SETs, one at a time on each connection", 1),
      durable_kv_row("kv-durable-16", "durable SETs at pipeline depth 16", 16),
      kv_memory_row(),
      reads_row(),
      stuck_core_row(),
      stuck_shard_row(),
      light_count_row(),
      hot_core_row(),
      hot_shard_row(),
      hot_key_row(),
      hot_stream_row(),
      tally_row(),
      price_of_on_row(),
      first_stall_row(),
      price_of_switch_row(),
      price_of_layer_row(),
      background_row(),
      shares_row(),
      bulk_copy_row(),
      shedding_row(),
      ring_features_row(),
  };
}

}  // namespace weft::bench
