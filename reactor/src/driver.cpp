#include <weft/reactor/detail/driver.hpp>

#include <unistd.h>
#include <csignal>

namespace weft::detail {

driver::driver(bool shared) noexcept : completion_lock(shared), thread_id_(::gettid()) {}

bool driver::poke(int signal) noexcept {
  return ::tgkill(::getpid(), thread_id_, signal) == 0;
}

}  // namespace weft::detail
