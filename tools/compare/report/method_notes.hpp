// The lines at the top of a report, which say how its figures were taken and how far they go.
#pragma once

#include "compare/run/results.hpp"

#include <string>
#include <vector>

namespace weft::compare {

std::vector<std::string> method_notes(const results& measured);

}  // namespace weft::compare
