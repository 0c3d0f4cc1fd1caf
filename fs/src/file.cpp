#include <weft/fs/file.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/mutex.hpp>
#include <weft/reactor/detail/io_handle.hpp>
#include "fs/src/disk_turn.hpp"
#include "fs/src/system_calls.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <array>
#include <atomic>
#include <limits>
#include <mutex>
#include <new>

namespace weft::fs {
namespace {

using weft::detail::io_handle;
using weft::detail::io_kind;
using weft::detail::io_request;

int flags_for(const open_options& options) noexcept {
  constexpr int made = O_RDWR | O_CREAT;
  constexpr std::array by_mode{O_RDONLY,      O_RDWR,         made,
                               made | O_EXCL, made | O_TRUNC, made | O_APPEND};
  return by_mode[static_cast<std::size_t>(options.mode)] | O_CLOEXEC |
         (options.direct ? O_DIRECT : 0);
}

/// Not every kernel and file system tells, and a page suits all common disks. 0 if the file system
/// took O_DIRECT, but will use the page cache for this file all the same.
std::size_t direct_alignment([[maybe_unused]] int fd) noexcept {
#ifdef STATX_DIOALIGN
  struct statx details{};
  if (::statx(fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &details) == 0 &&
      (details.stx_mask & STATX_DIOALIGN) != 0) {
    return std::max(details.stx_dio_offset_align, details.stx_dio_mem_align);
  }
#endif
  return 4096;
}

}  // namespace

struct file::state {
  [[nodiscard]] error failure(std::error_code cause, const char* operation) const {
    return error(cause, operation, path);
  }

  [[nodiscard]] std::error_code sync_failure() const noexcept {
    return {failed_sync.load(std::memory_order_relaxed), std::system_category()};
  }

  /// Some file systems quietly use the page cache for a direct transfer that is not aligned, and a
  /// ring takes the offset -1 for the descriptor's own position.
  [[nodiscard]] bool fits(std::uint64_t offset, const void* data, std::size_t size) const noexcept {
    return offset <= std::numeric_limits<off_t>::max() &&
           ((offset | size | reinterpret_cast<std::uintptr_t>(data)) & (alignment - 1)) == 0;
  }

  weft::result<std::size_t> transfer(io_kind kind, std::uint64_t offset, const char* data,
                                     std::size_t size) noexcept {
    io_request request(kind);
    request.data = const_cast<char*>(data);
    request.size = size;
    if (is_stream) {
      request.events = kind == io_kind::read ? POLLIN : POLLOUT;
      return handle.perform(request);
    }
    request.offset = offset;
    const detail::disk_turn turn;
    if (const std::error_code interrupted = turn.failure()) return interrupted;
    if (!turn.is_limited()) return handle.perform(request);

    // Another writer's bytes could come between the pieces of an append.
    if (kind == io_kind::read || !appends)
      request.size = std::min(size, std::max(detail::largest_limited_transfer, alignment));
    auto count = handle.perform(request);
    if (!count || kind != io_kind::write || alignment != 1) return count;
    write_behind(*count);
    if (const std::error_code lost = sync_failure()) return lost;
    return count;
  }

  /// A write only fills the page cache, and the kernel would later send it all to the disk at once.
  /// So a group with a limit sends it in small steps, each within its turn.
  void write_behind(std::size_t written) noexcept {
    if (unwritten.fetch_add(written, std::memory_order_relaxed) + written <
        detail::largest_limited_transfer)
      return;
    // As a sync does, this takes the kernel's one report of a lost write.
    const std::unique_lock turn(one_sync, std::try_to_lock);
    const io_handle::use held(handle);
    if (!turn || held.fd() < 0) return;
    unwritten.store(0, std::memory_order_relaxed);
    const auto write_out = [&] {
      constexpr unsigned steps =
          SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
      if (::sync_file_range(held.fd(), 0, 0, steps) == 0) return;
      const int cause = last_os_error().value();
      // These say that it is not a file which can be written out.
      if (cause != ESPIPE && cause != EINVAL && cause != ENOSYS && cause != EPERM &&
          cause != EINTR) {
        failed_sync.store(cause, std::memory_order_relaxed);
      }
    };
    static_cast<void>(
        weft::detail::run_blocking(write_out, nullptr, weft::detail::pool_kind::files));
  }

  io_handle handle;
  std::string path;
  std::size_t alignment = 1;
  bool is_stream =
      false;  ///< A pipe or a terminal. It has no offsets, and is waited for as a socket is.
  bool appends = false;
  std::atomic<std::size_t> unwritten{0};  // by `write_behind`; it orders nothing
  /// The kernel reports a lost write to one sync only, so a second at the same time would succeed.
  mutex one_sync;
  std::atomic<int> failed_sync{0};  // written under `one_sync`
};

file::file() noexcept = default;
file::file(file&& other) noexcept = default;

file& file::operator=(file&& other) noexcept {
  file taken(std::move(other));
  state_.swap(taken.state_);
  position_ = taken.position_;
  return *this;
}

file::~file() {
  try {
    if (state_ && weft::detail::in_fiber()) static_cast<void>(close());
  } catch (const std::bad_alloc&) {  // It is closed. Only its error could not be described.
  }
}

file::state& file::opened() const noexcept {
  if (!state_)
    weft::detail::panic("a file was used before it was opened, or after it was moved from");
  return *state_;
}

result<file> file::open(const std::filesystem::path& path, const open_options& options) {
  weft::detail::require_fiber("file::open()");
  file made;
  made.state_ = std::make_unique<state>();
  state& own = *made.state_;
  own.path = path;
  own.appends = options.mode == mode::append;
  const auto done = detail::on_pool("open", own.path, [&] {
    descriptor fd(detail::uninterrupted(
        [&] { return ::open(path.c_str(), flags_for(options), options.permissions); }));
    if (!fd) return -1;
    if (options.direct) own.alignment = direct_alignment(fd.get());
    own.is_stream =
        ::lseek(fd.get(), 0, SEEK_CUR) < 0 && last_os_error() == std::errc::invalid_seek;
    if (own.is_stream) ::fcntl(fd.get(), F_SETFL, ::fcntl(fd.get(), F_GETFL) | O_NONBLOCK);
    own.handle = io_handle(std::move(fd));
    return 0;
  });
  if (!done) return done.error();
  if (own.alignment == 0) {
    return own.failure(std::make_error_code(std::errc::invalid_argument), "open");
  }
  return made;
}

result<std::size_t> file::read_at(std::uint64_t offset, std::span<char> buffer) const {
  weft::detail::require_fiber("file::read_at()");
  state& own = opened();
  if (!own.fits(offset, buffer.data(), buffer.size())) {
    return own.failure(std::make_error_code(std::errc::invalid_argument), "read");
  }
  std::size_t filled = 0;
  // A direct read that stops off the alignment has met the end.
  while (filled < buffer.size() && filled % own.alignment == 0) {
    const auto count =
        own.transfer(io_kind::read, offset + filled, &buffer[filled], buffer.size() - filled);
    // What has been taken from a stream cannot be read again. The next read meets the failure.
    if (!count && own.is_stream && filled > 0) break;
    if (!count) return own.failure(count.error(), "read");
    if (*count == 0) break;
    filled += *count;
  }
  return filled;
}

result<void> file::write_counting(std::uint64_t& offset, std::string_view bytes) const {
  state& own = opened();
  if (const auto earlier = own.sync_failure()) return own.failure(earlier, "write");
  if (!own.fits(offset, bytes.data(), bytes.size())) {
    return own.failure(std::make_error_code(std::errc::invalid_argument), "write");
  }
  while (!bytes.empty()) {
    const auto count = own.transfer(io_kind::write, offset, bytes.data(), bytes.size());
    if (!count) return own.failure(count.error(), "write");
    if (*count == 0) return own.failure(std::make_error_code(std::errc::io_error), "write");
    offset += *count;
    bytes.remove_prefix(*count);
  }
  return {};
}

result<void> file::write_at(std::uint64_t offset, std::string_view bytes) const {
  weft::detail::require_fiber("file::write_at()");
  return write_counting(offset, bytes);
}

result<std::size_t> file::read(std::span<char> buffer) {
  weft::detail::require_fiber("file::read()");
  auto count = read_at(position_, buffer);
  if (count) position_ += *count;
  return count;
}

result<void> file::write(std::string_view bytes) {
  weft::detail::require_fiber("file::write()");
  return write_counting(position_, bytes);
}

result<void> file::sync() const {
  weft::detail::require_fiber("file::sync()");
  return sync(io_kind::sync);
}

result<void> file::sync_data() const {
  weft::detail::require_fiber("file::sync_data()");
  return sync(io_kind::sync_data);
}

result<void> file::sync(io_kind kind) const {
  state& own = opened();
  const detail::disk_turn of_group;
  if (const std::error_code interrupted = of_group.failure())
    return own.failure(interrupted, "sync");
  if (const auto turn = own.one_sync.acquire(); !turn) return own.failure(turn.error(), "sync");
  const std::lock_guard held(own.one_sync, std::adopt_lock);
  if (const auto earlier = own.sync_failure()) return own.failure(earlier, "sync");

  const shield to_the_end;  // so that a sync which has begun reports its own outcome
  io_request request(kind);
  const std::error_code outcome = own.handle.perform(request).error();
  if (!outcome) return {};
  if (outcome != errc::closed && !request.found_no_thread) {
    own.failed_sync.store(outcome.value(), std::memory_order_relaxed);
  }
  return own.failure(outcome, "sync");
}

result<void> file::on_pool(const char* operation, weft::detail::function_ref<int(int)> call) const {
  const state& own = opened();
  const io_handle::use held(own.handle);
  if (held.fd() < 0) return own.failure(errc::closed, operation);
  return detail::on_pool(operation, own.path,
                         [&] { return detail::uninterrupted([&] { return call(held.fd()); }); });
}

result<void> file::allocate(std::uint64_t offset, std::uint64_t length) const {
  weft::detail::require_fiber("file::allocate()");
  return on_pool("allocate space for", [&](int fd) {
    return ::fallocate(fd, 0, static_cast<off_t>(offset), static_cast<off_t>(length));
  });
}

result<void> file::truncate(std::uint64_t size) const {
  weft::detail::require_fiber("file::truncate()");
  return on_pool("truncate", [&](int fd) { return ::ftruncate(fd, static_cast<off_t>(size)); });
}

result<status> file::status() const {
  weft::detail::require_fiber("file::status()");
  struct stat native{};
  const auto done = on_pool("stat", [&](int fd) { return ::fstat(fd, &native); });
  if (!done) return done.error();
  return detail::to_status(native);
}

result<void> file::close() {
  weft::detail::require_fiber("file::close()");
  // The last close can take long: it writes back on NFS, and frees the blocks of a removed file.
  descriptor last = opened().handle.retire();
  if (!last) return {};
  const shield regardless;
  std::error_code outcome;
  const auto close_last = [&] {
    if (::close(last.release()) != 0) outcome = last_os_error();
  };
  // If no thread can be started, the descriptor must be closed all the same.
  if (!weft::detail::run_blocking(close_last, nullptr, weft::detail::pool_kind::files))
    close_last();
  return outcome ? opened().failure(outcome, "close") : result<void>();
}

std::size_t file::alignment() const noexcept {
  return opened().alignment;
}

const std::string& file::path() const noexcept {
  return opened().path;
}

}  // namespace weft::fs
