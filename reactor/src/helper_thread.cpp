#include "helper_thread.hpp"

#include "cpu_mask.hpp"

namespace weft::detail {

result<pthread_t> start_helper_thread(const char* name, std::span<const unsigned> cpus,
                                      void* (*main)(void*), void* argument) noexcept {
  const cpu_mask mask(cpus);
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setaffinity_np(&attributes, sizeof mask.sets, mask.sets.data());
  pthread_t thread{};
  int error = ::pthread_create(&thread, &attributes, main, argument);
  ::pthread_attr_destroy(&attributes);
  // The process has been confined to other CPUs since it started, or may not choose any.
  if (error == EINVAL || error == EPERM) error = ::pthread_create(&thread, nullptr, main, argument);
  if (error != 0) return std::error_code(error, std::system_category());
  ::pthread_setname_np(thread, name);
  return thread;
}

}  // namespace weft::detail
