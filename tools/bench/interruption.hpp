// Turns Ctrl-C and its kin into an exception, so that children and scratch files are cleared away.
#pragma once

namespace weft::bench {

/// Not a `std::exception`, or it would be taken for an arm's failure.
struct interrupted {
  int signal = 0;
};

void catch_stop_signals();

/// Every loop that waits calls this.
void throw_if_interrupted();

}  // namespace weft::bench
