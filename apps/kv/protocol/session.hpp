// One client's connection.
#pragma once

#include <weft/core/time.hpp>
#include <weft/net/connection.hpp>
#include "kv/commands/statistics.hpp"
#include "kv/store.hpp"

namespace weft::kv {

/// Answers commands until the client leaves. It may be idle for any time, but it is dropped if one
/// command takes longer than `patience` to arrive, or if it reads nothing of a reply for that long.
void serve_client(net::connection& peer, store& keys, statistics& counts, duration patience);

}  // namespace weft::kv
