// The system calls on a log's folder and its files. They block, so they are for the threads for
// files, and `off_core` takes work there.
//
// A call that fails throws `disk_failure`. Neither that nor the calls that change an open log
// allocate, so running out of memory cannot stop such a change half way.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/fs/error.hpp>
#include <weft/reactor/descriptor.hpp>

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace weft::fs::detail {

/// The name of one of the log's own files. An empty name stands for the folder.
class log_name {
 public:
  constexpr log_name() noexcept = default;
  constexpr explicit log_name(std::string_view text) noexcept {
    for (std::size_t at = 0; at < text.size() && at + 1 < text_.size(); ++at) text_[at] = text[at];
  }

  static log_name of_segment(std::uint64_t number) noexcept;

  /// The name that the file has until it is whole and synced.
  [[nodiscard]] log_name temporary() const noexcept;

  [[nodiscard]] const char* c_str() const noexcept { return text_.data(); }

 private:
  std::array<char, 56> text_{};
};

inline constexpr log_name manifest_name{"manifest"};
inline constexpr log_name lock_name{"lock"};

/// No log has a segment with this number. A file of that name marks a copy that is not finished,
/// and makes versions that read only format 1 refuse the folder too.
inline constexpr std::uint64_t unfinished_marker = 0;

std::optional<std::uint64_t> segment_number(std::string_view name) noexcept;
bool is_temporary_name(std::string_view name) noexcept;

struct disk_failure {
  explicit operator bool() const noexcept { return static_cast<bool>(code); }

  /// If there is no memory for the rest, the error has only its code.
  [[nodiscard]] error in(const std::filesystem::path& folder) const noexcept;

  std::error_code code{};
  const char* operation = "";
  log_name name{};
};

/// Runs `work` on a thread for files, or at once if the caller is on one already, and passes on its
/// exception. Throws `disk_failure` if `work` never began.
void off_core(weft::detail::function_ref<void()> work);

/// Like `off_core`, but on the program's blocking pool, so that `work` keeps no thread from the
/// appends however long it takes. The token tells it of a cancellation or a missed deadline.
void as_long_job(weft::detail::function_ref<void(const std::stop_token&)> work);

class log_file {
 public:
  log_file() noexcept = default;
  log_file(descriptor fd, const log_name& name) noexcept : fd_(std::move(fd)), name_(name) {}

  explicit operator bool() const noexcept { return static_cast<bool>(fd_); }
  [[nodiscard]] const log_name& name() const noexcept { return name_; }
  [[nodiscard]] int number() const noexcept { return fd_.get(); }
  [[nodiscard]] std::uint64_t size() const;

  /// Fills `buffer`, with zeros where the file has ended. Returns how much was in the file.
  std::size_t read(std::uint64_t offset, std::span<char> buffer) const;
  void write(std::uint64_t offset, std::string_view bytes) const;
  void truncate(std::uint64_t size) const;
  void sync() const;
  void sync_data() const;

  /// Takes a flock(2) of that kind without waiting, or fails with `device_or_resource_busy`.
  void lock(int kind) const;

 private:
  void check(long status, const char* operation) const;

  descriptor fd_;
  log_name name_;
};

class log_folder {
 public:
  log_folder() noexcept = default;
  /// Opens the folder, which must exist.
  explicit log_folder(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  [[nodiscard]] const log_file& directory() const noexcept { return directory_; }
  [[nodiscard]] std::vector<std::string> names() const;

  /// `flags` are those of open(2).
  [[nodiscard]] log_file open(const log_name& name, int flags) const;
  /// Gives an empty `log_file` if the file is missing.
  [[nodiscard]] log_file open_if_present(const log_name& name, int flags) const;
  /// Gives an empty `log_file` if the file may not be written.
  [[nodiscard]] log_file open_if_writable(const log_name& name) const;

  /// Makes a file that takes its name only when its content is synced. The name itself is durable
  /// once the directory is synced.
  [[nodiscard]] log_file create(const log_name& name, std::string_view content) const;

  /// The file may be missing already.
  void remove(const log_name& name) const;
  /// The same for a file that does no harm if it stays. Returns whether it is gone.
  bool try_remove(const log_name& name) const noexcept;  // NOLINT(modernize-use-nodiscard)

  /// Gives the folder another path. If that fails, it returns false with errno set.
  [[nodiscard]] bool rename_to(std::filesystem::path path) noexcept;

  /// Makes the folder's own name durable, if its parent may be read and can be synced at all.
  void sync_parent() const;

 private:
  std::filesystem::path path_;
  log_file directory_;
};

/// Serves small reads of a file from large ones. It may be used in a fiber.
class read_window {
 public:
  /// With `tolerant`, a block that the disk cannot read counts as zeros.
  read_window(const log_file& source, std::uint64_t size, bool tolerant = false) noexcept
      : source_(source), size_(size), tolerant_(tolerant) {}

  std::string_view operator()(std::uint64_t offset, std::size_t count);

 private:
  void fill();

  const log_file& source_;
  std::uint64_t size_;
  bool tolerant_;
  std::uint64_t start_ = 0;
  std::string bytes_;
};

/// Turns a `disk_failure` of `work` into an `error` about that folder, for callers that use two.
template <class Work>
auto blaming(const std::filesystem::path& folder, const Work& work) {
  try {
    return work();
  } catch (const disk_failure& failure) {
    throw failure.in(folder);
  }
}

/// Gives what `work` throws about that folder as an error.
template <class Work>
auto reporting_failures(const std::filesystem::path& folder, const Work& work)
    -> result<decltype(work())> {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return {};
    } else {
      return work();
    }
  } catch (const disk_failure& failure) {
    return failure.in(folder);
  } catch (const error& failure) {
    return failure;
  }
}

}  // namespace weft::fs::detail
