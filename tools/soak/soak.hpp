// The run as a whole.
//
// What counts as flat: memory and descriptors are sampled throughout. The first quarter of the run
// is for warming up. From the median of the second quarter to that of the last, memory may grow by
// `memory_slack_kib`, and descriptors by 16 and two for each client. Once the clients have left,
// no descriptor may remain that was not there at the start.
#pragma once

#include <weft/reactor/config.hpp>
#include "client.hpp"

#include <filesystem>

namespace weft::soak {

struct plan {
  config servers;
  std::filesystem::path programs;  ///< The folder of weft-kv and weft-httpd.
  std::filesystem::path data;      ///< An empty folder.
  std::chrono::seconds length{};
  /// The number of clients for each server.
  unsigned clients = 8;
  client_settings manners;
  std::size_t memory_slack_kib = 2048;
};

/// Prints a line each minute, and one for each server at the end. Throws at the first failure.
void run(const plan& chosen);

}  // namespace weft::soak
