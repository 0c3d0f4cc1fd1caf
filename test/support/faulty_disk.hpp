// A disk that can be full, slow, failing or cut off from power.
//
// faulty_disk.cpp replaces pwrite, fsync, rename and their like in the programs that it is linked
// into, which is all that the epoll driver's file I/O goes through. It is steered by files in a
// folder, so that a test can steer a child too, by naming the folder in FAULTY_DISK.
#pragma once

#include <filesystem>
#include <string>

namespace weft::test {

class faulty_disk {
 public:
  /// `folder` must be on the same file system as the data. No runtime may be running.
  explicit faulty_disk(std::filesystem::path folder);
  faulty_disk(const faulty_disk&) = delete;
  faulty_disk& operator=(const faulty_disk&) = delete;
  ~faulty_disk();

  /// "full": a write that would make its file grow stores half its bytes and fails with ENOSPC.
  /// "failing": syncs fail with EIO. As in Linux, reads still give the pages that were to be
  ///     synced, but no later sync makes them durable unless they are written again. If
  ///     POSIX_FADV_DONTNEED drops such a page, reads give what the disk has.
  /// "slow": syncs and renames wait until it is switched off, and make "stalled" true.
  /// "recording": syncs note what they have made durable, for `cut_power`.
  /// "unremovable": unlinkat fails with EIO.
  /// "lying": fdatasync does nothing.
  /// "always cached": statx says that no file supports direct I/O.
  void set(const std::string& fault, bool on) const;
  [[nodiscard]] bool is(const std::string& state) const;

  /// How many times this process has called fdatasync.
  [[nodiscard]] static int data_syncs() noexcept;

  /// Kills this process just before that many more writes, truncations, syncs, renames and removals
  /// would have been done.
  static void kill_at_step(int step) noexcept;

  /// Makes "failing" true for that one of this process's next syncs, counted from 1. 0 is for none.
  /// Returns whether the one that was asked for before is still to come.
  static bool fail_at_sync(int sync) noexcept;

  /// Makes that one of this process's next preads fail with EIO, counted from 1. 0 is for none.
  static void fail_at_read(int read) noexcept;
  /// The file whose read was the last to fail in that way.
  [[nodiscard]] std::filesystem::path unread_file() const;

  /// Makes every sync of that one file or directory fail with `error`, or none if `error` is 0.
  static void refuse_syncs_of(const std::filesystem::path& file, int error) noexcept;

  /// Counts all that is in `data` as synced, and forgets every other file.
  void assume_synced(const std::filesystem::path& data) const;

  /// Leaves in `data` only the names and the contents that had been synced.
  /// With a `seed` other than 0, each other name, size and 512-byte sector survives by chance.
  void cut_power(const std::filesystem::path& data, unsigned seed = 0) const;

  [[nodiscard]] std::string variable() const { return "FAULTY_DISK=" + folder_.string(); }

 private:
  std::filesystem::path folder_;
};

}  // namespace weft::test
