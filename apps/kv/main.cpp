// weft-kv: a sharded, durable key-value store that speaks the Redis protocol.
#include <weft/weft.hpp>
#include "session.hpp"
#include "store.hpp"

#include <sys/resource.h>
#include <algorithm>
#include <stdexcept>
#include <string>

namespace {

/// Clients must not take the descriptors that the log needs for its next file.
std::size_t most_connections() {
  const std::size_t needed_otherwise = 16 + std::size_t{3} * weft::core_count();
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::max(descriptors.rlim_cur, needed_otherwise + 1) - needed_otherwise;
}

}  // namespace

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
  options.option("--segment-size", storage.segment_size,
                 "Bytes in each file of the log (default: 4194304)", 4096, 1U << 30);
  options.option("--timeout", timeout_seconds,
                 "Seconds for a command to arrive, or a reply to make progress (default: 60)", 1);

  return weft::run(options, argc, argv, [&] {
    if (memory_only && options.given("--dir")) {
      throw std::invalid_argument("--memory-only and --dir contradict each other: give one");
    }
    if (!memory_only) storage.folder = folder;
    weft::kv::store keys(storage);
    const weft::net::serve_options serving{.mobility = weft::mobile,
                                           .most_connections = most_connections()};
    weft::net::serve(where.listen(), serving, [&](weft::net::connection& client) {
      weft::kv::serve_client(client, keys, std::chrono::seconds(timeout_seconds));
    });
  });
}
