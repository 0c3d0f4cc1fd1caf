// What the load client sends to each kind of server, and what it accepts in return.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace weft::bench {

struct traffic {
  /// The requests in a batch, which is sent in one piece.
  unsigned depth = 1;
  /// Sent in turn, round and round.
  std::vector<std::string> batches{};
  /// Sent once each, before all else.
  std::vector<std::string> preparation{};
  /// The size of the reply that `input` starts with, or 0 if more must arrive. Throws if it is not
  /// a right one.
  std::size_t (*reply_size)(std::string_view input) = nullptr;
  bool reconnects = false;  ///< For each batch.
};

/// 64 bytes, which must come back.
traffic echo_traffic();

/// The same, with a new connection for each message.
traffic brief_echo_traffic();

/// `GET /`, which must give status 200 and "ok".
traffic http_traffic(unsigned depth);

/// Batches of 16 SETs and of 16 GETs by turns, on random ones of 100,000 keys that all exist.
traffic redis_traffic();

/// Batches of SETs alone, on the same keys.
traffic redis_set_traffic(unsigned depth);

/// Only a preparation, which sets that many keys: at most a million, and a multiple of 16.
traffic redis_keys(std::size_t count);

}  // namespace weft::bench
