#include <weft/reactor/descriptor.hpp>

#include <weft/core/result.hpp>

#include <unistd.h>
#include <system_error>

namespace weft {

void descriptor::close() noexcept {
  if (*this) ::close(release());  // Linux frees the number even when this fails
}

descriptor detail::created(int number, const char* what) {
  if (number < 0) throw std::system_error(last_os_error(), what);
  return descriptor(number);
}

}  // namespace weft
