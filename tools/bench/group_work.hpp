// weft's side of the rows about scheduling groups. Each is a `work_function`.
#pragma once

#include "work.hpp"

namespace weft::bench {

void divide_by_shares(const work_order& order);

void use_disk_alone(const work_order& order);
void use_disk_beside_copy(const work_order& order);
void use_disk_beside_background_copy(const work_order& order);

}  // namespace weft::bench
