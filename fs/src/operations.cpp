#include <weft/fs/operations.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/fs/file.hpp>
#include "system_calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>

namespace weft::fs {
namespace {

using std::filesystem::path;

/// For `on_pool`, from a function of std::filesystem.
int as_errno(std::error_code outcome) noexcept {
  errno = outcome.value();
  return outcome ? -1 : 0;
}

path folder_of(const path& entry) {
  return entry.has_parent_path() ? entry.parent_path() : ".";
}

result<void> write_and_rename(const path& temporary, const path& target, std::string_view content) {
  const auto old = stat(target);
  const unsigned permissions = old ? old->permissions : open_options().permissions;
  auto written = file::open(temporary, {.mode = mode::create_new, .permissions = permissions});
  if (!written) return written.error();
  result<void> done;
  if (old) {  // the umask may have taken some away
    done = detail::on_pool("set permissions of", temporary,
                           [&] { return ::chmod(temporary.c_str(), permissions); });
  }
  if (done) done = written->write(content);
  if (done) done = written->sync();
  if (done) done = written->close();
  return done ? fs::rename(temporary, target) : done;
}

}  // namespace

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
  const auto done = detail::on_pool("list", directory, [&] {
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(directory, failure), end;
         !failure && entry != end; entry.increment(failure)) {
      names.push_back(entry->path().filename());
    }
    std::ranges::sort(names);
    return as_errno(failure);
  });
  if (!done) return done.error();
  return names;
}

result<void> create_directories(const path& directory) {
  weft::detail::require_fiber("fs::create_directories()");
  const auto make = [&] {
    return detail::on_pool("create", directory, [&] { return ::mkdir(directory.c_str(), 0777); });
  };
  const path parent = folder_of(directory.has_filename() ? directory : directory.parent_path());
  result<void> made = make();
  if (made.error() == std::errc::no_such_file_or_directory && parent != directory) {
    if (made = fs::create_directories(parent); made) made = make();
  }
  if (made) return sync_directory(parent);
  const auto existing = stat(directory);
  return existing && existing->kind == kind::directory ? result<void>() : made;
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

result<void> replace_file(const path& path, std::string_view content) {
  weft::detail::require_fiber("fs::replace_file()");
  std::filesystem::path target;
  std::filesystem::path temporary;
  auto done = detail::on_pool("replace", path, [&] {
    std::error_code failure;
    target = std::filesystem::weakly_canonical(path, failure);
    constexpr std::size_t longest_stem = 200;  // the whole name must fit in 255 bytes
    std::random_device random;
    temporary = folder_of(target) / fmt::format(".{}.tmp-{:08x}{:08x}",
                                                target.filename().native().substr(0, longest_stem),
                                                random(), random());
    return as_errno(failure);
  });
  if (!done) return done;

  done = write_and_rename(temporary, target, content);
  const shield regardless;
  if (done) return sync_directory(folder_of(target));
  static_cast<void>(fs::remove(temporary));
  const error step = done.error();
  return error(step.code, fmt::format("{} {} to replace", step.operation, step.path), path);
}

}  // namespace weft::fs
