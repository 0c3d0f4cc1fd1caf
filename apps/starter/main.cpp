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

// There are 1,024 of these maps, and a note's name decides which has it. None needs a lock.
using notebook = std::unordered_map<std::string, std::string>;
using notebooks = weft::partitioned<notebook>;

void put_note(notebooks& notes, std::size_t capacity, const http::request& request,
              http::response& reply) {
  const std::string& name = request.parameter("name");
  // `call` runs the function with that map to itself, while this fiber waits. So the
  // function may use this fiber's variables. It must not wait for anything itself.
  const bool stored = notes.call(name, [&](notebook& part) {
    if (part.size() >= capacity && !part.contains(name)) return false;
    part[name] = request.body();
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
  // Return a copy: once the read is over, a call may change the map.
  const auto text = notes.read(name, [&](const notebook& part) {
    const auto found = part.find(name);
    return found == part.end() ? std::nullopt : std::optional(found->second);
  });
  if (text) {
    reply.write(*text);
  } else {
    reply.fail(404, "there is no such note");
  }
}

void count_notes(notebooks& notes, http::response& reply) {
  // Asks every map, and adds up the answers.
  const auto size = [](const notebook& part) { return part.size(); };
  reply.print("{}\n", notes.map_reduce(size, std::size_t{0}, std::plus()));
}

}  // namespace

int main(int argc, char** argv) {
  // Comes with --cores, --steal, --backend, --chaos and --help.
  weft::command_line options("Keeps notes: PUT and GET /notes/NAME, and GET /count.");
  weft::net::listen_options where(options, 8080);  // adds --bind and --port
  std::size_t capacity = 100;
  options.option("--capacity", capacity, "The most notes that one map keeps", 1);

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
    // handlers keep what they share in partitions. After SIGINT or SIGTERM, `serve` finishes the
    // requests in hand and returns.
    http::serve(where.listen(), {.mobility = weft::mobile}, routes);
  });
}
