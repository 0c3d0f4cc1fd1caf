// An open file. Every operation suspends the fiber and none blocks its core: reads, writes and
// syncs go through io_uring, and the rest, like everything on epoll, through the threads for files.
//
// An operation that is cancelled or times out before it has started does nothing. One that has
// reached the disk is waited for, and reports what it did.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/fs/error.hpp>
#include <weft/fs/status.hpp>
#include <weft/reactor/detail/io_request.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace weft::fs {

enum class mode : std::uint8_t {
  read,        ///< It must exist.
  update,      ///< For reading and writing, like all below. It must exist.
  create,      ///< Made if it is missing, and kept as it is otherwise.
  create_new,  ///< It must not exist.
  truncate,    ///< Made if it is missing, and emptied otherwise.
  append,      ///< As `create`, but every write goes to the end, whatever its offset.
};

struct open_options {
  fs::mode mode = fs::mode::read;
  /// Bypasses the page cache. Buffers, offsets and sizes must be multiples of `alignment()`.
  bool direct = false;
  /// For a new file, before the umask.
  unsigned permissions = 0666;
};

/// Any number of fibers may use the members that take an offset at once. `read` and `write` share
/// one position, and are for one fiber at a time.
class file {
 public:
  file() noexcept;
  file(file&& other) noexcept;
  file& operator=(file&& other) noexcept;

  /// In a fiber it closes as `close` does, dropping any error. Elsewhere it closes on the spot.
  ~file();

  static result<file> open(const std::filesystem::path& path, const open_options& options = {});
  static result<file> open(const std::filesystem::path& path, fs::mode how) {
    return open(path, open_options{.mode = how});
  }

  /// Fills `buffer`, or returns less if the file ends first.
  result<std::size_t> read_at(std::uint64_t offset, std::span<char> buffer) const;

  /// Writes it all. After a failure, some of it may have been written.
  result<void> write_at(std::uint64_t offset, std::string_view bytes) const;

  /// The same at the position, which moves by what was done. A read that fails does not move it.
  result<std::size_t> read(std::span<char> buffer);
  result<void> write(std::string_view bytes);

  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }
  void seek(std::uint64_t offset) noexcept { position_ = offset; }

  /// Makes the writes that have returned durable. `sync_data` leaves out metadata, such as times,
  /// that reading them back does not need. A new file's name needs `sync_directory` too.
  ///
  /// After one failure, every later sync and write fails with it: the kernel may have dropped the
  /// data, and would report success the next time. A sync that never began, because it was
  /// cancelled or no thread could be started for it, does not count as such a failure.
  result<void> sync() const;
  result<void> sync_data() const;

  /// Reserves disk space, growing the file with zeros if the range goes past its end.
  result<void> allocate(std::uint64_t offset, std::uint64_t length) const;
  result<void> truncate(std::uint64_t size) const;
  [[nodiscard]] result<fs::status> status() const;

  /// Waits for other fibers' operations, whatever the caller's cancellation, and closes.
  result<void> close();

  /// What direct I/O on this file must be a multiple of. 1 if the file is not direct.
  [[nodiscard]] std::size_t alignment() const noexcept;
  [[nodiscard]] const std::string& path() const noexcept;

 private:
  friend class lock_file;
  struct state;

  [[nodiscard]] state& opened() const noexcept;
  result<void> write_counting(std::uint64_t& offset, std::string_view bytes) const;
  result<void> sync(weft::detail::io_kind kind) const;

  /// Runs `call(fd)`, which returns 0 or sets errno, on the threads for files.
  result<void> on_pool(const char* operation, weft::detail::function_ref<int(int)> call) const;

  std::unique_ptr<state> state_;
  std::uint64_t position_ = 0;
};

}  // namespace weft::fs
