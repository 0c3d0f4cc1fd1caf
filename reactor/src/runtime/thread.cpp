#include "reactor/src/runtime/thread.hpp"

#include "reactor/src/runtime/cpu_mask.hpp"
#include "reactor/src/runtime/cpus.hpp"

#include <algorithm>
#include <cerrno>

namespace weft::detail {
namespace {

int create_thread(pthread_t& thread, std::span<const unsigned> cpus, stack_bounds stack,
                  void* (*main)(void*), void* argument) noexcept {
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  std::size_t usual_stack = 0;
  ::pthread_attr_getstacksize(&attributes, &usual_stack);
  ::pthread_attr_setstacksize(&attributes, std::clamp(usual_stack, stack.least, stack.most));
  const cpu_mask mask(cpus);
  if (!cpus.empty()) ::pthread_attr_setaffinity_np(&attributes, sizeof mask.sets, mask.sets.data());
  const int error = ::pthread_create(&thread, &attributes, main, argument);
  ::pthread_attr_destroy(&attributes);
  return error;
}

}  // namespace

result<pthread_t> start_thread(const char* name, void* (*main)(void*), void* argument,
                               stack_bounds stack) noexcept {
  pthread_t thread{};
  int error = create_thread(thread, cpus_before_binding(), stack, main, argument);
  // The process has been confined to other CPUs since it started, or may not choose any, or its
  // thread-local variables do not fit on so small a stack.
  if (error == EINVAL || error == EPERM)
    error = create_thread(thread, {}, {.least = stack.least}, main, argument);
  if (error != 0) return std::error_code(error, std::system_category());
  ::pthread_setname_np(thread, name);
  return thread;
}

}  // namespace weft::detail
