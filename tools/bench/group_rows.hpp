// The rows about background work and overload.
#pragma once

#include "row.hpp"

namespace weft::bench {

row background_row();
row shares_row();
row bulk_copy_row();
row shedding_row();

}  // namespace weft::bench
