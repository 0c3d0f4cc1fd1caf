#include <weft/reactor/descriptor.hpp>

#include <weft/core/result.hpp>
#include "reactor/src/io/socket_calls.hpp"

#include <system_error>

namespace weft {

void descriptor::close() noexcept {
  if (!*this) return;
  const int number = release();
  detail::socket_calls::of(number).close(number);
}

descriptor detail::created(int number, const char* what) {
  if (number < 0) throw std::system_error(last_os_error(), what);
  return descriptor(number);
}

}  // namespace weft
