// weft-httpd's routes. weft-compare also runs them in a simulation.
#pragma once

#include <weft/net/serve.hpp>

namespace httpd {

struct settings {
  bool has_background = false;
  /// How long the background works between two calls of `maybe_yield`.
  weft::duration background_step = std::chrono::microseconds(2);
  weft::duration shed_after{};
};

/// Serves until the calling fiber is cancelled.
void serve(weft::net::entrance door, const settings& chosen);

}  // namespace httpd
