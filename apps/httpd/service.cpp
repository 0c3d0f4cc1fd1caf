#include "service.hpp"

#include <weft/weft.hpp>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

namespace httpd {
namespace {

namespace http = weft::http;

using counts = std::unordered_map<std::string, std::uint64_t>;

constexpr unsigned longest_spin_us = 1'000'000;
constexpr std::size_t longest_key = 256;
constexpr std::size_t most_keys_per_shard = 1'000'000;
constexpr std::size_t most_keys_per_partition = 4096;

/// Empty, with the reply set, if the query's value for `name` is not a fit length for a spin.
std::optional<unsigned> spin_length(const http::request& request, const char* name,
                                    const char* if_absent, http::response& reply) {
  const std::string text = request.query(name).value_or(if_absent);
  unsigned microseconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), microseconds);
  if (error == std::errc() && end == text.data() + text.size() && microseconds <= longest_spin_us) {
    return microseconds;
  }
  reply.fail(400, fmt::format("{} must be a whole number from 0 to {}", name, longest_spin_us));
  return std::nullopt;
}

void spin(const http::request& request, http::response& reply) {
  const auto microseconds = spin_length(request, "us", "", reply);
  if (!microseconds) return;
  weft::burn(std::chrono::microseconds(*microseconds));
  reply.add_header("X-Core", std::to_string(weft::this_core()));
  reply.write("ok");
}

/// Empty, with the reply set, if the request's key or its `us` is not fit.
std::optional<unsigned> spin_for_key(const http::request& request, http::response& reply) {
  if (request.parameter("key").size() > longest_key) {
    reply.fail(414, fmt::format("a key is at most {} bytes", longest_key));
    return std::nullopt;
  }
  return spin_length(request, "us", "0", reply);
}

void spin_if_asked(unsigned microseconds) {
  if (microseconds > 0) weft::burn(std::chrono::microseconds(microseconds));
}

/// Empty if the key is new and there are `most_keys` already.
std::optional<std::uint64_t> increment(counts& part, const std::string& key,
                                       std::size_t most_keys) {
  const bool fits = part.size() < most_keys || part.contains(key);
  return fits ? std::optional(++part[key]) : std::nullopt;
}

void count(weft::sharded<counts>& shards, const http::request& request, http::response& reply) {
  const auto inside = spin_for_key(request, reply);
  if (!inside) return;
  const auto outside = spin_length(request, "then_us", "0", reply);
  if (!outside) return;
  const std::string& key = request.parameter("key");
  const auto total = shards.call(weft::shard_of(key), [&](counts& shard) {
    spin_if_asked(*inside);
    return increment(shard, key, most_keys_per_shard);
  });
  spin_if_asked(*outside);
  if (!total)
    return reply.fail(507, fmt::format("a shard holds at most {} keys", most_keys_per_shard));
  reply.print("{}", *total);
}

void tally(weft::partitioned<counts>& tallies, const http::request& request,
           http::response& reply) {
  const auto inside = spin_for_key(request, reply);
  if (!inside) return;
  const std::string& key = request.parameter("key");
  const auto [total, core] = tallies.call(key, [&](counts& part) {
    spin_if_asked(*inside);
    return std::pair(increment(part, key, most_keys_per_partition), weft::this_core());
  });
  if (!total) {
    return reply.fail(507,
                      fmt::format("a partition holds at most {} keys", most_keys_per_partition));
  }
  reply.add_header("X-Core", std::to_string(core));
  reply.print("{}", *total);
}

void peek(const weft::partitioned<counts>& tallies, const http::request& request,
          http::response& reply) {
  const auto inside = spin_for_key(request, reply);
  if (!inside) return;
  const std::string& key = request.parameter("key");
  const auto [total, core] = tallies.read(key, [&](const counts& part) {
    spin_if_asked(*inside);
    const auto found = part.find(key);
    return std::pair(found != part.end() ? found->second : 0, weft::this_core());
  });
  reply.add_header("X-Core", std::to_string(core));
  reply.print("{}", total);
}

void echo_messages(const http::request& request, http::response& reply) {
  // An echo has nothing that another site's page could misuse.
  auto client = http::websocket::accept(request, reply, {.origins = {"*"}});
  if (!client) return;
  while (const auto message = client->receive()) {
    if (!client->send(*message)) return;
  }
}

void metrics(const http::request& /*request*/, http::response& reply) {
  reply.add_header("Content-Type", weft::metrics::content_type);
  reply.write(weft::metrics::text());
}

/// Stands for a compaction or a scan, which always has more to do.
void keep_busy(weft::duration step, weft::metrics::counter& done) {
  const auto steps_in_batch = std::chrono::milliseconds(1) / step;
  while (weft::check_cancelled()) {
    for (auto left = steps_in_batch; left > 0; --left) {
      weft::burn(step);
      weft::maybe_yield();
    }
    done.add(std::chrono::duration<double>(steps_in_batch * step).count());
  }
}

}  // namespace

void serve(weft::net::entrance door, const settings& chosen) {
  weft::sharded<counts> shards;
  weft::partitioned<counts> tallies({.name = "tally"});
  http::router routes;
  routes.get("/", [](auto& /*request*/, auto& reply) { reply.write("ok"); })
      .get("/spin", spin)
      .get("/count/{key}", [&](auto& request, auto& reply) { count(shards, request, reply); })
      .get("/tally/{key}", [&](auto& request, auto& reply) { tally(tallies, request, reply); })
      .get("/peek/{key}", [&](auto& request, auto& reply) { peek(tallies, request, reply); })
      .get("/ws", echo_messages)
      .get("/metrics", metrics);
  std::optional<weft::metrics::counter> background_work;
  if (chosen.has_background)
    background_work.emplace("httpd_background_work_seconds_total", "The work of --background");
  weft::task_set background;
  for (unsigned core = 0; chosen.has_background && core < weft::core_count(); ++core) {
    background.spawn({.core = core, .name = "background", .group = weft::background_group},
                     [&] { keep_busy(chosen.background_step, *background_work); });
  }
  http::serve(std::move(door), {.mobility = weft::mobile}, routes,
              {.shed_after = chosen.shed_after});
}

}  // namespace httpd
