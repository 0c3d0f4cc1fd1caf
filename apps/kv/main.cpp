// weft-kv: a sharded, durable key-value store that speaks the Redis protocol.
#include <weft/weft.hpp>
#include "session.hpp"
#include "store.hpp"

#include <stdexcept>
#include <string>

int main(int argc, char** argv) {
  std::string folder = "weft-kv-data";
  bool memory_only = false;
  unsigned timeout_seconds = 60;
  weft::kv::store_options storage;

  weft::command_line options("A key-value store for Redis clients.");
  weft::net::listen_options where(options, 6379);
  options.option(
      "--dir", "PATH",
      [&](std::string_view text) {
        if (text.empty()) throw std::invalid_argument("a path");
        folder = text;
      },
      "Folder for the data, made if it is missing (default: weft-kv-data)");
  options.flag("--memory-only", memory_only, "Store nothing on disk");
  options.option("--compact-above", storage.smallest_compacted,
                 "Bytes below which the log is never compacted (default: 4194304)", 4096);
  options.option("--timeout", timeout_seconds,
                 "Seconds for a command to arrive, or a reply to make progress (default: 60)", 1);

  return weft::run(options, argc, argv, [&] {
    if (memory_only && options.given("--dir")) {
      throw std::invalid_argument("--memory-only and --dir contradict each other: give one");
    }
    if (!memory_only) storage.folder = folder;
    weft::kv::store keys(storage);
    weft::net::serve(where.listen(), {.mobility = weft::mobile},
                     [&](weft::net::connection& client) {
                       weft::kv::serve_client(client, keys, std::chrono::seconds(timeout_seconds));
                     });
  });
}
