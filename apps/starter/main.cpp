// A service to start your own from: it keeps notes in memory, and serves them over HTTP.
//
//   ./notes --port 8080 &
//   curl -X PUT -d 'buy milk' 127.0.0.1:8080/notes/today
//   curl 127.0.0.1:8080/notes/today
//   curl 127.0.0.1:8080/count
#include <weft/weft.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

namespace {

namespace http = weft::http;

// Each core owns one of these maps, so none needs a lock. A note's name decides which map has it.
using notebook = std::unordered_map<std::string, std::string>;
using notebooks = weft::sharded<notebook>;

void put_note(notebooks& notes, std::size_t capacity, const http::request& request,
              http::response& reply) {
  const std::string& name = request.parameter("name");
  // `call` runs the function on the core that owns the shard, while this fiber waits. So the
  // function may use this fiber's variables. It must not wait for anything itself.
  const bool stored = notes.call(weft::shard_of(name), [&](notebook& shard) {
    if (shard.size() >= capacity && !shard.contains(name)) return false;
    shard[name] = request.body();
    return true;
  });
  if (stored) {
    reply.set_status(204);
  } else {
    reply.fail(507, "there is no room for another note");
  }
}

void get_note(notebooks& notes, const http::request& request, http::response& reply) {
  const std::string& name = request.parameter("name");
  // Return a copy: once the call is over, another one may change the map.
  const auto text = notes.call(weft::shard_of(name), [&](const notebook& shard) {
    const auto found = shard.find(name);
    return found == shard.end() ? std::nullopt : std::optional(found->second);
  });
  if (text) {
    reply.write(*text);
  } else {
    reply.fail(404, "there is no such note");
  }
}

void count_notes(notebooks& notes, http::response& reply) {
  // Asks every shard, and adds up the answers.
  const auto size = [](const notebook& shard) { return shard.size(); };
  reply.print("{}\n", notes.map_reduce(size, std::size_t{0}, std::plus()));
}

}  // namespace

int main(int argc, char** argv) {
  // Comes with --cores, --steal, --backend, --chaos and --help.
  weft::command_line options("Keeps notes: PUT and GET /notes/NAME, and GET /count.");
  weft::net::listen_options where(options, 8080);  // adds --bind and --port
  std::size_t capacity = 10'000;
  options.option("--capacity", capacity, "The most notes that one core keeps", 1);

  // Starts a thread for each core, and runs the function in a fiber.
  return weft::run(options, argc, argv, [&] {
    notebooks notes;

    http::router routes;
    routes.add("PUT", "/notes/{name}",
               [&](auto& request, auto& reply) { put_note(notes, capacity, request, reply); });
    routes.get("/notes/{name}",
               [&](auto& request, auto& reply) { get_note(notes, request, reply); });
    routes.get("/count", [&](auto& /*request*/, auto& reply) { count_notes(notes, reply); });

    // Each connection gets a fiber. With --steal on, an idle core may take a mobile one over, so
    // handlers keep what they share in shards. After SIGINT or SIGTERM, `serve` finishes the
    // requests in hand and returns.
    http::serve(where.listen(), {.mobility = weft::mobile}, routes);
  });
}
