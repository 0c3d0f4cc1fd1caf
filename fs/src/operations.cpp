#include <weft/fs/operations.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/fs/file.hpp>
#include "fs/src/system_calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

namespace weft::fs {

using std::filesystem::path;

result<status> stat(const path& path) {
  weft::detail::require_fiber("fs::stat()");
  struct stat native{};
  const auto done = detail::on_pool("stat", path, [&] { return ::stat(path.c_str(), &native); });
  if (!done) return done.error();
  return detail::to_status(native);
}

result<void> rename(const path& from, const path& to) {
  weft::detail::require_fiber("fs::rename()");
  return detail::on_pool("rename", fmt::format("{} to {}", from.native(), to.native()),
                         [&] { return std::rename(from.c_str(), to.c_str()); });
}

result<void> remove(const path& path) {
  weft::detail::require_fiber("fs::remove()");
  return detail::on_pool("remove", path, [&] { return std::remove(path.c_str()); });
}

result<std::vector<std::string>> list(const path& directory) {
  weft::detail::require_fiber("fs::list()");
  std::vector<std::string> names;
  const auto done = detail::on_pool("list", directory,
                                    [&] { return detail::list_names(directory.c_str(), names); });
  if (!done) return done.error();
  return names;
}

result<void> create_directories(const path& directory) {
  weft::detail::require_fiber("fs::create_directories()");
  return detail::on_pool("create", directory, [&] { return detail::make_directories(directory); });
}

result<void> sync_directory(const path& directory) {
  weft::detail::require_fiber("fs::sync_directory()");
  const auto opened = file::open(directory);
  return opened ? opened->sync() : opened.error();
}

result<std::string> read_file(const path& path, std::size_t limit) {
  weft::detail::require_fiber("fs::read_file()");
  auto opened = file::open(path);
  if (!opened) return opened.error();
  // The size is not asked for: a file may grow meanwhile, and those in /proc claim to have none.
  std::string content;
  for (std::size_t piece = 4096;;) {
    const std::size_t filled = content.size();
    content.resize(filled + std::min(piece - 1, limit - filled) + 1);
    const auto count = opened->read(std::span(content).subspan(filled));
    if (!count) return count.error();
    if (filled + *count > limit) return error(errc::too_long, "read", path);
    // A short read is most likely the last, but from a pipe it may have been interrupted.
    piece = filled + *count == content.size() ? content.size() : 1;
    content.resize(filled + *count);
    if (*count == 0) return content;
  }
}

}  // namespace weft::fs
