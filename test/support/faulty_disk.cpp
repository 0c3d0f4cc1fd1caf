#include "faulty_disk.hpp"

#include "io_fault.hpp"
#include "replaced.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <thread>

namespace weft::test {
namespace {

namespace files = std::filesystem;

std::atomic<int> data_sync_count{0};

files::path& control() {
  static const char* const named = std::getenv("FAULTY_DISK");  // NOLINT(concurrency-mt-unsafe)
  static files::path folder = named != nullptr ? named : "";
  return folder;
}

bool active(const std::string& state) {
  return !control().empty() && ::access((control() / state).c_str(), F_OK) == 0;
}

void stall_if_slow() {
  if (active("slow")) std::ofstream(control() / "stalled").flush();
  while (active("slow")) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

/// The file's inode number, which a link keeps from being reused.
std::string identity_of(const files::path& file) {
  struct stat status{};
  ::stat(file.c_str(), &status);
  std::string number = std::to_string(status.st_ino);
  ::linkat(AT_FDCWD, file.c_str(), AT_FDCWD, (control() / "synced" / ("link-" + number)).c_str(),
           AT_SYMLINK_FOLLOW);
  return number;
}

/// Notes a file's bytes, or a directory's names, as durable.
void record(const files::path& file) {
  const files::path copy = control() / "synced" / identity_of(file);
  const std::string unfinished = copy.string() + ".new";
  {
    std::ofstream out(unfinished);
    if (files::is_directory(file)) {
      for (const auto& entry : files::directory_iterator(file)) {
        out << entry.path().filename() << ' ' << identity_of(entry.path()) << '\n';
      }
    } else {
      out << std::ifstream(file).rdbuf();
    }
  }
  ::renameat(AT_FDCWD, unfinished.c_str(), AT_FDCWD, copy.c_str());
}

int sync(long call, int fd) {
  stall_if_slow();
  if (io_fault::fails(io_step::sync)) return -1;
  if (active("failing")) {
    errno = EIO;
    return -1;
  }
  if (!active("recording")) return static_cast<int>(::syscall(call, fd));
  record("/proc/self/fd/" + std::to_string(fd));
  return 0;
}

bool lists(const files::path& directory, const files::path& wanted) {
  std::ifstream listing(control() / "synced" / identity_of(directory));
  files::path name;
  for (std::string number; listing >> name >> number;) {
    if (name == wanted) return true;
  }
  return false;
}

}  // namespace

faulty_disk::faulty_disk(files::path folder) : folder_(std::move(folder)) {
  files::create_directories(folder_ / "synced");
  control() = folder_;
}

faulty_disk::~faulty_disk() {
  control().clear();
}

void faulty_disk::set(const std::string& fault, bool on) const {
  if (on) {
    std::ofstream(folder_ / fault).flush();
  } else {
    files::remove(folder_ / fault);
  }
}

bool faulty_disk::is(const std::string& state) const {
  return files::exists(folder_ / state);
}

int faulty_disk::data_syncs() noexcept {
  return data_sync_count;
}

void faulty_disk::cut_power(const files::path& data) const {
  if (!lists(data.parent_path(), data.filename())) {
    files::remove_all(data);
    return;
  }
  for (const auto& entry : files::directory_iterator(data)) files::remove(entry);
  std::ifstream listing(folder_ / "synced" / identity_of(data));
  files::path name;
  for (std::string number; listing >> name >> number;) {
    std::ofstream(data / name) << std::ifstream(folder_ / "synced" / number).rdbuf();
  }

  // What has survived is on the disk.
  files::remove_all(folder_ / "synced");
  files::create_directory(folder_ / "synced");
  for (const auto& entry : files::directory_iterator(data)) record(entry);
  record(data);
  record(data.parent_path());
}

}  // namespace weft::test

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ssize_t pread64(int fd, void* bytes, std::size_t size, off64_t offset) {
  static const auto real = REPLACED(pread64);
  if (weft::test::io_fault::fails(weft::test::io_step::read, &size)) return -1;
  return real(fd, bytes, size, offset);
}

ssize_t pwrite64(int fd, const void* bytes, std::size_t size, off64_t offset) {
  if (weft::test::io_fault::fails(weft::test::io_step::write, &size)) return -1;
  if (!weft::test::active("full")) return ::syscall(SYS_pwrite64, fd, bytes, size, offset);
  ::syscall(SYS_pwrite64, fd, bytes, size / 2, offset);
  errno = ENOSPC;
  return -1;
}

int ftruncate64(int fd, off64_t size) noexcept {
  if (weft::test::io_fault::fails(weft::test::io_step::truncate)) return -1;
  return static_cast<int>(::syscall(SYS_ftruncate, fd, size));
}

#ifdef STATX_DIOALIGN
int statx(int folder, const char* path, int flags, unsigned wanted,
          struct statx* details) noexcept {
  const auto status = static_cast<int>(::syscall(SYS_statx, folder, path, flags, wanted, details));
  if (weft::test::active("always cached")) {
    details->stx_mask |= STATX_DIOALIGN;
    details->stx_dio_mem_align = details->stx_dio_offset_align = 0;
  }
  return status;
}
#endif

int fsync(int fd) {
  return weft::test::sync(SYS_fsync, fd);
}

int fdatasync(int fd) {
  ++weft::test::data_sync_count;
  return weft::test::active("lying") ? 0 : weft::test::sync(SYS_fdatasync, fd);
}

int rename(const char* from, const char* to) noexcept {
  weft::test::stall_if_slow();
  return ::renameat(AT_FDCWD, from, AT_FDCWD, to);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
