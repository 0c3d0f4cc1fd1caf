// Accepting connections, and giving each a fiber.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/core/spawn_options.hpp>
#include <weft/core/time.hpp>
#include <weft/net/connection.hpp>
#include <weft/net/listener.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::net {

/// The core on which a connection's fiber starts.
enum class placement : std::uint8_t {
  round_robin,
  least_loaded,  ///< The core that was given the fewest of the connections that are still open.
};

struct serve_options {
  weft::mobility mobility = pinned;
  net::placement placement = placement::round_robin;
  /// If set, this function picks the core instead of `placement`. It runs in the accepting fiber.
  std::function<unsigned(const socket&)> place{};
  /// The most connections that are open at once, at least 1. Further clients wait in the listener's
  /// backlog until a connection ends.
  std::size_t most_connections = 100'000;
  /// How long handlers may go on after the server is cancelled, before they are cancelled too.
  duration drain_timeout = std::chrono::seconds(10);
  /// The stack size of the handlers' fibers. 0 means the runtime's setting.
  std::size_t stack_size = 0;
  /// How long an idle connection is still read from in a drain, so that a request on its way is not
  /// lost. If unset, it is a second where the listener `may_have_successor` or the stop was
  /// delayed, and otherwise 0.
  std::optional<duration> drain_grace{};
};

/// A listener, and the handshake that each of its clients makes first, as in TLS.
struct entrance {
  /// It runs in the connection's fiber. If it returns false, the handler is not called.
  using handshake_function = std::function<bool(connection&)>;

  entrance(listener bound, handshake_function first = {})
      : source(std::move(bound)), handshake(std::move(first)) {}

  listener source;
  handshake_function handshake;
  /// What the server speaks, by the names of ALPN. `http::serve` fills it in before the first
  /// client comes, and a handshake may offer it.
  std::shared_ptr<std::vector<std::string>> protocols =
      std::make_shared<std::vector<std::string>>();
};

/// The handler is called on many cores at once. An exception ends only its own connection, and is
/// reported.
using connection_handler = weft::detail::function_ref<void(connection&)>;

/// Serves until the calling fiber is cancelled (as SIGTERM does under `weft::run`) or its deadline
/// passes. Then it drains: it closes the listener, ends the reads that wait with an empty buffer,
/// and returns when every handler has returned.
void serve(entrance door, const serve_options& options, connection_handler handler);

/// Throws `std::system_error` if it cannot bind.
inline void serve(std::string_view local, const serve_options& options,
                  connection_handler handler) {
  serve(listen(local), options, handler);
}

inline void serve(std::string_view local, mobility handlers, connection_handler handler) {
  serve(local, {.mobility = handlers}, handler);
}

}  // namespace weft::net
