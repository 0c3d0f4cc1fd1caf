// weft-compare's simulation, for a service of your own. Link with `pkg-config --libs weft-compare`.
#pragma once

#include <weft/net/listener.hpp>

#include <functional>

namespace weft::compare {

/// It is the main fiber of a simulated server, and is called once for each run. It must serve the
/// listener until it is cancelled.
using service = std::function<void(net::listener)>;

/// Does what `weft-compare --simulate` does with those arguments, but to `own`. Returns the status
/// for `main`.
int simulate(int argc, const char* const* argv, service own);

}  // namespace weft::compare
