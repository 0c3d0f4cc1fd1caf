#include "fs/src/log/folder.hpp"

#include <weft/core/detail/require.hpp>
#include <weft/reactor/blocking.hpp>
#include "fs/src/disk_turn.hpp"
#include "fs/src/system_calls.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <new>

namespace weft::fs::detail {
namespace {

bool is_forbidden(int cause) noexcept {
  return cause == EACCES || cause == EPERM || cause == EROFS;
}

}  // namespace

log_name log_name::of_segment(std::uint64_t number) noexcept {
  log_name name;
  fmt::format_to_n(name.text_.data(), name.text_.size() - 1, "{:016}.log", number);
  return name;
}

log_name log_name::temporary() const noexcept {
  log_name name;
  fmt::format_to_n(name.text_.data(), name.text_.size() - 1, ".{}.tmp-new", c_str());
  return name;
}

std::optional<std::uint64_t> segment_number(std::string_view name) noexcept {
  std::uint64_t number = 0;
  std::from_chars(name.begin(), name.end(), number);
  return name == log_name::of_segment(number).c_str() ? std::optional(number) : std::nullopt;
}

bool is_temporary_name(std::string_view name) noexcept {
  const std::size_t suffix = name.find(".tmp-", 1);
  if (!name.starts_with('.') || suffix == std::string_view::npos) return false;
  const std::string_view stem = name.substr(1, suffix - 1);
  return segment_number(stem) || stem == manifest_name.c_str();
}

error disk_failure::in(const std::filesystem::path& folder) const noexcept {
  if (!code) return {};
  try {
    // Joined as strings, since some versions of std::filesystem::path are not exception-safe.
    std::string path = folder.native();
    if (*name.c_str() != '\0' && !path.ends_with('/')) path += '/';
    return error(code, operation, path + name.c_str());
  } catch (const std::bad_alloc&) {
    return error(code);
  }
}

void off_core(weft::detail::function_ref<void()> work) {
  if (!weft::detail::in_fiber()) return work();
  const disk_turn turn;
  if (turn.failure()) throw disk_failure{turn.failure(), "use"};
  const auto ran = weft::detail::blocking(work, nullptr, weft::detail::pool_kind::files);
  if (!ran) throw disk_failure{ran.error(), "use"};
}

void as_long_job(weft::detail::function_ref<void(const std::stop_token&)> work) {
  const auto ran = weft::blocking([&](const std::stop_token& stop) { work(stop); });
  if (!ran) throw disk_failure{ran.error(), "use"};
}

void log_file::check(long status, const char* operation) const {
  if (status < 0) throw disk_failure{last_os_error(), operation, name_};
}

std::uint64_t log_file::size() const {
  struct stat native{};
  check(::fstat(fd_.get(), &native), "stat");
  return static_cast<std::uint64_t>(native.st_size);
}

std::size_t log_file::read(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = ::pread(fd_.get(), &buffer[filled], buffer.size() - filled,
                                  static_cast<off_t>(offset + filled));
    if (count < 0 && errno == EINTR) continue;
    check(count, "read");
    if (count == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  std::ranges::fill(buffer.subspan(filled), '\0');
  return filled;
}

void log_file::write(std::uint64_t offset, std::string_view bytes) const {
  check(write_fully(fd_.get(), offset, bytes), "write");
}

void log_file::truncate(std::uint64_t size) const {
  check(uninterrupted([&] { return ::ftruncate(fd_.get(), static_cast<off_t>(size)); }),
        "truncate");
}

void log_file::sync() const {
  check(uninterrupted([&] { return ::fsync(fd_.get()); }), "sync");
}

void log_file::sync_data() const {
  check(uninterrupted([&] { return ::fdatasync(fd_.get()); }), "sync");
}

void log_file::lock(int kind) const {
  const int status = ::flock(fd_.get(), kind | LOCK_NB);
  if (status != 0 && errno == EWOULDBLOCK) errno = EBUSY;
  check(status, "lock");
}

log_folder::log_folder(std::filesystem::path path) : path_(std::move(path)) {
  if (path_.native().find('\0') != std::string::npos) {
    throw disk_failure{std::make_error_code(std::errc::invalid_argument), "open"};
  }
  descriptor opened(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!opened) throw disk_failure{last_os_error(), "open"};
  directory_ = log_file(std::move(opened), {});
}

std::vector<std::string> log_folder::names() const {
  std::vector<std::string> found;
  if (list_names(path_.c_str(), found) != 0) throw disk_failure{last_os_error(), "list"};
  return found;
}

log_file log_folder::open_if_present(const log_name& name, int flags) const {
  // With O_NONBLOCK, a FIFO that has a segment's name is an error and not an endless wait.
  descriptor opened(uninterrupted([&] {
    return ::openat(directory_.number(), name.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666);
  }));
  if (!opened && errno != ENOENT) throw disk_failure{last_os_error(), "open", name};
  return {std::move(opened), name};
}

log_file log_folder::open(const log_name& name, int flags) const {
  log_file opened = open_if_present(name, flags);
  if (opened) return opened;
  throw disk_failure{std::make_error_code(std::errc::no_such_file_or_directory), "open", name};
}

log_file log_folder::open_if_writable(const log_name& name) const {
  try {
    return open(name, O_RDWR);
  } catch (const disk_failure& failure) {
    if (!is_forbidden(failure.code.value())) throw;
    return {};
  }
}

log_file log_folder::create(const log_name& name, std::string_view content) const {
  const int folder = directory_.number();
  const log_name temporary = name.temporary();
  descriptor made(
      ::openat(folder, temporary.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (made && write_fully(made.get(), 0, content) == 0 &&
      uninterrupted([&] { return ::fsync(made.get()); }) == 0 &&
      ::renameat(folder, temporary.c_str(), folder, name.c_str()) == 0) {
    return {std::move(made), name};
  }
  const std::error_code cause = last_os_error();
  ::unlinkat(folder, temporary.c_str(), 0);
  throw disk_failure{cause, "create", name};
}

void log_folder::remove(const log_name& name) const {
  if (!try_remove(name)) throw disk_failure{last_os_error(), "remove", name};
}

bool log_folder::try_remove(const log_name& name) const noexcept {
  return ::unlinkat(directory_.number(), name.c_str(), 0) == 0 || errno == ENOENT;
}

bool log_folder::rename_to(std::filesystem::path path) noexcept {
  if (std::rename(path_.c_str(), path.c_str()) != 0) return false;
  path_ = std::move(path);
  return true;
}

void log_folder::sync_parent() const {
  if (sync_names((path_.native() + "/..").c_str()) == 0) return;
  // A folder that is a mount point may have a parent whose file system has nothing to sync.
  if (is_forbidden(errno) || errno == EINVAL) return;
  throw disk_failure{last_os_error(), "sync the parent of"};
}

std::string_view read_window::operator()(std::uint64_t offset, std::size_t count) {
  constexpr std::size_t read_ahead = std::size_t{256} << 10;
  if (offset < start_ || offset + count > start_ + bytes_.size()) {
    start_ = offset;
    bytes_.resize(std::max(count, std::min<std::size_t>(read_ahead, size_ - offset)));
    off_core([this] { fill(); });
  }
  return std::string_view(bytes_).substr(offset - start_, count);
}

void read_window::fill() {
  constexpr std::size_t block = 4096;
  for (std::size_t at = 0; at < bytes_.size();) {
    const std::size_t rest = bytes_.size() - at;
    const std::span piece(&bytes_[at],
                          tolerant_ ? std::min(rest, block - (start_ + at) % block) : rest);
    try {
      source_.read(start_ + at, piece);
    } catch (const disk_failure&) {
      if (!tolerant_) throw;
      std::ranges::fill(piece, '\0');
    }
    at += piece.size();
  }
}

}  // namespace weft::fs::detail
