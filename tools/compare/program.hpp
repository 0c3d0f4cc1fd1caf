// weft-compare from its command line to its report.
#pragma once

#include <weft/compare.hpp>

namespace weft::compare {

/// If `own` is not empty, it is simulated in place of weft-httpd.
int run_program(int argc, const char* const* argv, service own);

}  // namespace weft::compare
