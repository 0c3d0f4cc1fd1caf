// weft-httpd: a small sharded HTTP server with mobile handlers. It is what weft-compare measures.
#include <weft/weft.hpp>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

namespace {

namespace http = weft::http;

using counts = std::unordered_map<std::string, std::uint64_t>;

constexpr unsigned longest_spin_us = 1'000'000;
constexpr std::size_t longest_key = 256;
constexpr std::size_t most_keys_per_shard = 1'000'000;

void spin(const http::request& request, http::response& reply) {
  const std::string text = request.query("us").value_or("");
  unsigned microseconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), microseconds);
  if (error != std::errc() || end != text.data() + text.size() || microseconds > longest_spin_us) {
    reply.fail(400, fmt::format("us must be a whole number from 0 to {}", longest_spin_us));
    return;
  }
  const weft::time_point until = weft::deadline_after(std::chrono::microseconds(microseconds));
  while (weft::now() < until) {
  }
  reply.add_header("X-Core", std::to_string(weft::this_core()));
  reply.write("ok");
}

void count(weft::sharded<counts>& shards, const http::request& request, http::response& reply) {
  const std::string& key = request.parameter("key");
  if (key.size() > longest_key) {
    reply.fail(414, fmt::format("a key is at most {} bytes", longest_key));
    return;
  }
  const auto total = shards.call(weft::shard_of(key), [&](counts& shard) {
    const bool fits = shard.size() < most_keys_per_shard || shard.contains(key);
    return fits ? std::optional(++shard[key]) : std::nullopt;
  });
  if (total) {
    reply.print("{}", *total);
  } else {
    reply.fail(507, fmt::format("a shard holds at most {} keys", most_keys_per_shard));
  }
}

/// In Prometheus's text format.
void metrics(const http::request& /*request*/, http::response& reply) {
  const auto cores = weft::read_counters();
  for (const auto& [id, name, help] : weft::all_counters) {
    reply.print("# HELP weft_{0}_total {1}\n# TYPE weft_{0}_total counter\n", name, help);
    for (std::size_t core = 0; core < cores.size(); ++core) {
      reply.print("weft_{}_total{{core=\"{}\"}} {}\n", name, core, cores[core][id]);
    }
  }
  const weft::config& settings = weft::current_config();
  reply.print(
      "# HELP weft_runtime_info The settings in force\n# TYPE weft_runtime_info gauge\n"
      "weft_runtime_info{{backend=\"{}\",steal=\"{}\"}} 1\n",
      to_string(settings.backend), to_string(settings.steal));
  reply.add_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
}

}  // namespace

int main(int argc, char** argv) {
  weft::command_line options("An HTTP server: GET /, /spin?us=N, /count/KEY and /metrics.");
  weft::net::listen_options where(options, 8080);

  return weft::run(options, argc, argv, [&] {
    weft::sharded<counts> shards;
    http::router routes;
    routes.get("/", [](auto& /*request*/, auto& reply) { reply.write("ok"); })
        .get("/spin", spin)
        .get("/count/{key}", [&](auto& request, auto& reply) { count(shards, request, reply); })
        .get("/metrics", metrics);
    http::serve(where.listen(), {.mobility = weft::mobile}, routes);
  });
}
