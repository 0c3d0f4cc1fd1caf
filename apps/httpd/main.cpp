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

/// Empty, with the reply set, if `text` is not a fit length for a spin.
std::optional<unsigned> spin_length(const std::string& text, http::response& reply) {
  unsigned microseconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), microseconds);
  if (error == std::errc() && end == text.data() + text.size() && microseconds <= longest_spin_us) {
    return microseconds;
  }
  reply.fail(400, fmt::format("us must be a whole number from 0 to {}", longest_spin_us));
  return std::nullopt;
}

void spin(const http::request& request, http::response& reply) {
  const auto microseconds = spin_length(request.query("us").value_or(""), reply);
  if (!microseconds) return;
  weft::burn(std::chrono::microseconds(*microseconds));
  reply.add_header("X-Core", std::to_string(weft::this_core()));
  reply.write("ok");
}

void count(weft::sharded<counts>& shards, const http::request& request, http::response& reply) {
  const std::string& key = request.parameter("key");
  if (key.size() > longest_key) {
    reply.fail(414, fmt::format("a key is at most {} bytes", longest_key));
    return;
  }
  const auto inside = spin_length(request.query("us").value_or("0"), reply);
  const auto outside = spin_length(request.query("then_us").value_or("0"), reply);
  if (!inside || !outside) return;
  const auto total = shards.call(weft::shard_of(key), [&](counts& shard) {
    if (*inside > 0) weft::burn(std::chrono::microseconds(*inside));
    const bool fits = shard.size() < most_keys_per_shard || shard.contains(key);
    return fits ? std::optional(++shard[key]) : std::nullopt;
  });
  if (*outside > 0) weft::burn(std::chrono::microseconds(*outside));
  if (total) {
    reply.print("{}", *total);
  } else {
    reply.fail(507, fmt::format("a shard holds at most {} keys", most_keys_per_shard));
  }
}

void metrics(const http::request& /*request*/, http::response& reply) {
  reply.add_header("Content-Type", weft::metrics::content_type);
  reply.write(weft::metrics::text());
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
