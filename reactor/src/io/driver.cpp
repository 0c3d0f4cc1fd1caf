#include "reactor/src/io/driver.hpp"

#include <unistd.h>

namespace weft::detail {

driver::driver(bool shared) noexcept : completion_lock(shared), thread_id_(::gettid()) {}

}  // namespace weft::detail
