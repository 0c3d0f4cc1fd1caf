// What the load client sends to each kind of server, and what it accepts in return.
#pragma once

#include "common/tls_filter.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::bench {

struct traffic {
  /// The number of requests in a batch. A batch is sent in one piece.
  unsigned depth = 1;
  /// These batches are sent in turn, starting again after the last.
  std::vector<std::string> batches{};
  /// These batches are sent once each, before any of the others.
  std::vector<std::string> preparation{};
  /// Returns the size of the reply that `input` starts with, or 0 if more must arrive. Throws if
  /// the reply is wrong.
  std::size_t (*reply_size)(std::string_view input) = nullptr;
  /// Whether each batch gets a new connection.
  bool reconnects = false;
  std::optional<tools::tls_server> tls{};
};

/// Sends messages of 64 bytes, which the server must send back.
traffic echo_traffic();

/// Works like `echo_traffic`, but opens a new connection for each message.
traffic brief_echo_traffic();

/// Sends `GET /`, which the server must answer with status 200 and "ok".
traffic http_traffic(unsigned depth);

/// Sends `GET ROUTE/KEY`, which the server must answer with a count. The keys are drawn at random
/// from 100,000, which all exist.
traffic counting_traffic(std::string_view route);

/// Sends batches of 16 SETs and of 16 GETs by turns. The keys are drawn at random from 100,000,
/// which all exist.
traffic redis_traffic();

/// Sends only batches of SETs, on the same keys as `redis_traffic`.
traffic redis_set_traffic(unsigned depth);

/// Has only a preparation, which sets `count` keys. `count` must be a multiple of 16, and at most a
/// million.
traffic redis_keys(std::size_t count);

}  // namespace weft::bench
