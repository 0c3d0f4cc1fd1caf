#include <weft/fs/lock_file.hpp>

#include <weft/core/detail/require.hpp>

#include <sys/file.h>

namespace weft::fs {

result<lock_file> lock_file::acquire(const std::filesystem::path& path) {
  weft::detail::require_fiber("lock_file::acquire()");
  auto opened = file::open(path, mode::create);
  if (!opened) return opened.error();
  error failure =
      opened->on_pool("lock", [](int fd) { return ::flock(fd, LOCK_EX | LOCK_NB); }).error();
  if (!failure) return lock_file(std::move(*opened));
  if (failure == std::errc::operation_would_block) {
    failure.code = std::make_error_code(std::errc::device_or_resource_busy);
  }
  return failure;
}

}  // namespace weft::fs
