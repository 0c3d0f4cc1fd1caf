#include "reactor/src/io/driver.hpp"

#include "reactor/src/observe/thread_status.hpp"

#include <sys/resource.h>
#include <unistd.h>

namespace weft::detail {

driver::driver(bool shared) noexcept : completion_lock(shared), thread_id_(::gettid()) {}

thread_usage driver::usage() noexcept {
  // The times in `rusage` can be a whole tick old.
  rusage used{};
  ::getrusage(RUSAGE_THREAD, &used);
  return {cpu_time_of(thread_id_), used.ru_nvcsw};  // NOLINT(*-union-access): glibc's own union
}

bool driver::is_short_of(duration cpu_time) const {
  return cpu_time_of(thread_id_) < cpu_time && !thread_status(thread_id_).is_blocked();
}

}  // namespace weft::detail
