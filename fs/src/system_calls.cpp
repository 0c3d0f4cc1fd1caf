#include "fs/src/system_calls.hpp"

#include <weft/reactor/descriptor.hpp>

#include <fmt/format.h>

#include <dirent.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <chrono>
#include <memory>

namespace weft::fs::detail {

int write_fully(int fd, std::uint64_t offset, std::string_view bytes) noexcept {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(fd, bytes.begin(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count == 0) errno = EIO;
    if (count <= 0) return -1;
    offset += static_cast<std::size_t>(count);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return 0;
}

int sync_names(const char* directory) noexcept {
  const descriptor opened(::open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return opened ? uninterrupted([&] { return ::fsync(opened.get()); }) : -1;
}

int make_directories(const std::filesystem::path& directory) {
  const auto parent = folder_of(directory.has_filename() ? directory : directory.parent_path());
  int status = ::mkdir(directory.c_str(), 0777);
  if (status != 0 && errno == ENOENT && parent != directory) {
    if (make_directories(parent) != 0) return -1;
    status = ::mkdir(directory.c_str(), 0777);
  }
  if (status == 0 && sync_names(parent.c_str()) == 0) return 0;

  const int cause = errno;
  struct stat existing{};
  if (status == 0) {
    ::rmdir(directory.c_str());  // Otherwise a second attempt would take it for durable.
  } else if (::stat(directory.c_str(), &existing) == 0 && S_ISDIR(existing.st_mode)) {
    return 0;
  }
  errno = cause;
  return -1;
}

// std::filesystem::directory_iterator ends the process if it runs out of memory.
int list_names(const char* directory, std::vector<std::string>& names) {
  const auto close = [](DIR* listing) { ::closedir(listing); };
  const std::unique_ptr<DIR, decltype(close)> listing(::opendir(directory), close);
  if (!listing) return -1;
  for (;;) {
    errno = 0;
    const dirent* entry = ::readdir(listing.get());  // NOLINT(concurrency-mt-unsafe): not shared
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) return -1;
  std::ranges::sort(names);
  return 0;
}

std::filesystem::path folder_of(const std::filesystem::path& entry) {
  return entry.has_parent_path() ? entry.parent_path() : ".";
}

std::filesystem::path temporary_beside(const std::filesystem::path& target) {
  constexpr std::size_t longest_stem = 200;  // the whole name must fit in 255 bytes
  return folder_of(target) / fmt::format(".{}.tmp-{:016x}",
                                         target.filename().native().substr(0, longest_stem),
                                         random_number());
}

std::uint64_t random_number() noexcept {
  std::uint64_t number = 0;
  if (::getrandom(&number, sizeof number, GRND_NONBLOCK) == sizeof number) return number;
  // Early in a boot the kernel has none to give. The callers need only numbers that differ.
  const auto time = std::chrono::system_clock::now().time_since_epoch().count();
  return static_cast<std::uint64_t>(time) ^ static_cast<std::uint64_t>(::gettid()) << 40;
}

}  // namespace weft::fs::detail
