// Turns Ctrl-C and its kin into an exception, so that children and scratch files are cleared away.
#pragma once

namespace weft::tools {

/// Not a `std::exception`, or it would be taken for the failure of what is measured.
struct interrupted {
  int signal = 0;
};

void catch_stop_signals();

bool is_interrupted() noexcept;

/// Every loop that waits calls this.
void throw_if_interrupted();

}  // namespace weft::tools
