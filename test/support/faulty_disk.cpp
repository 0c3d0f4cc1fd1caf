#include "faulty_disk.hpp"

#include "io_fault.hpp"
#include "replaced.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <random>
#include <sstream>
#include <thread>

namespace weft::test {
namespace {

namespace files = std::filesystem;

constexpr std::size_t cache_page = 4096;

std::atomic<int> data_sync_count{0};
std::atomic<int> steps_to_kill{0};
std::atomic<int> syncs_to_failure{0};
std::atomic<int> reads_to_failure{0};
std::atomic<int> sync_refusal{0};
std::atomic<ino_t> refusing_inode{0};

/// True when the count reaches 0. Relaxed, so that it hides no race from ThreadSanitizer.
bool counts_down(std::atomic<int>& count) noexcept {
  return count.load(std::memory_order_relaxed) > 0 &&
         count.fetch_sub(1, std::memory_order_relaxed) == 1;
}

void take_step() noexcept {
  if (counts_down(steps_to_kill)) ::kill(::getpid(), SIGKILL);
}

int real_rename(int from_folder, const char* from, int to_folder, const char* to) noexcept {
  return static_cast<int>(::syscall(SYS_renameat2, from_folder, from, to_folder, to, 0));
}

files::path& control() {
  static const char* const named = std::getenv("FAULTY_DISK");  // NOLINT(concurrency-mt-unsafe)
  static files::path folder = named != nullptr ? named : "";
  return folder;
}

/// With no `faulty_disk` it allocates nothing.
bool active(std::string_view state) {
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

files::path path_of_descriptor(int fd) {
  return "/proc/self/fd/" + std::to_string(fd);
}

std::string bytes_of(const files::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file).rdbuf();
  return bytes.str();
}

/// While this file exists, that page is in the cache and marked clean, but is not on the disk.
files::path lost_page_note(const std::string& identity, std::size_t offset) {
  return control() / "synced" / ("lost-" + identity + "-" + std::to_string(offset / cache_page));
}

/// Calls `visit` with the offset and the durable bytes of each page that differs from them.
void for_unsynced_pages(const std::string& identity, const std::string& cached, const auto& visit) {
  std::string durable = bytes_of(control() / "synced" / identity);
  durable.resize(cached.size());
  for (std::size_t offset = 0; offset < cached.size(); offset += cache_page) {
    const std::string page = durable.substr(offset, cache_page);
    if (cached.compare(offset, cache_page, page) != 0) visit(offset, page);
  }
}

void lose_unsynced_pages(const files::path& file) {
  if (files::is_directory(file)) return;
  const std::string identity = identity_of(file);
  for_unsynced_pages(identity, bytes_of(file),
                     [&](std::size_t offset, const std::string& /*page*/) {
                       std::ofstream(lost_page_note(identity, offset)).flush();
                     });
}

void make_pages_dirty(int fd, std::size_t from, std::size_t size) {
  const std::string identity = identity_of(path_of_descriptor(fd));
  for (std::size_t offset = from - from % cache_page; offset < from + size; offset += cache_page) {
    ::unlink(lost_page_note(identity, offset).c_str());
  }
}

/// Gives the lost pages that lie wholly in that range the bytes that the disk has.
void evict_pages(int fd, std::size_t from, std::size_t size) {
  const files::path file = path_of_descriptor(fd);
  const std::string identity = identity_of(file);
  std::fstream cache(file, std::ios::in | std::ios::out);
  for_unsynced_pages(identity, bytes_of(file), [&](std::size_t offset, const std::string& page) {
    const bool in_range = offset >= from && (size == 0 || offset + page.size() <= from + size);
    if (in_range && files::remove(lost_page_note(identity, offset))) {
      cache.seekp(static_cast<std::streamoff>(offset)) << page;
    }
  });
}

/// What the disk holds of a file after a sync that succeeds.
std::string bytes_after_sync(const files::path& file) {
  const std::string identity = identity_of(file);
  std::string bytes = bytes_of(file);
  for_unsynced_pages(identity, bytes, [&](std::size_t offset, const std::string& page) {
    if (files::exists(lost_page_note(identity, offset))) page.copy(&bytes[offset], page.size());
  });
  return bytes;
}

bool would_grow(int fd, off64_t end) noexcept {
  struct stat status{};
  return ::fstat(fd, &status) != 0 || end > status.st_size;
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
      out << bytes_after_sync(file);
    }
  }
  real_rename(AT_FDCWD, unfinished.c_str(), AT_FDCWD, copy.c_str());
}

bool read_fails(int fd) {
  if (!counts_down(reads_to_failure)) return false;
  std::ofstream(control() / "unread") << files::read_symlink(path_of_descriptor(fd)).native();
  errno = EIO;
  return true;
}

bool refuses_sync(int fd) noexcept {
  const int error = sync_refusal.load(std::memory_order_relaxed);
  struct stat status{};
  if (error == 0 || ::fstat(fd, &status) != 0 || status.st_ino != refusing_inode) return false;
  errno = error;
  return true;
}

int sync(long call, int fd) {
  take_step();
  stall_if_slow();
  if (io_fault::fails(io_step::sync) || refuses_sync(fd)) return -1;
  if (counts_down(syncs_to_failure) || active("failing")) {
    if (active("recording")) lose_unsynced_pages(path_of_descriptor(fd));
    errno = EIO;
    return -1;
  }
  if (!active("recording")) return static_cast<int>(::syscall(call, fd));
  record(path_of_descriptor(fd));
  return 0;
}

/// What a power cut leaves of a file. `survives` decides on its size and on each sector.
std::string bytes_after_power_cut(const std::string& identity, const auto& survives) {
  constexpr std::size_t sector = 512;
  std::string bytes = bytes_of(control() / "synced" / identity);
  const std::string cached = bytes_of(control() / "synced" / ("link-" + identity));
  if (survives()) bytes.resize(cached.size());
  const std::size_t common = std::min(bytes.size(), cached.size());
  for (std::size_t offset = 0; offset < common; offset += sector) {
    if (survives()) cached.copy(&bytes[offset], std::min(sector, common - offset), offset);
  }
  return bytes;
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

void faulty_disk::kill_at_step(int step) noexcept {
  steps_to_kill = step;
}

bool faulty_disk::fail_at_sync(int sync) noexcept {
  return syncs_to_failure.exchange(sync) > 0;
}

void faulty_disk::fail_at_read(int read) noexcept {
  reads_to_failure = read;
}

files::path faulty_disk::unread_file() const {
  return bytes_of(folder_ / "unread");
}

void faulty_disk::refuse_syncs_of(const files::path& file, int error) noexcept {
  struct stat status{};
  ::stat(file.c_str(), &status);
  refusing_inode = status.st_ino;
  sync_refusal = error;
}

void faulty_disk::cut_power(const files::path& data, unsigned seed) const {
  std::mt19937 random(seed);
  // Some cuts spare most of what was not synced, and others little.
  const auto eighths = seed == 0 ? 0 : 1 + random() % 7;
  const auto survives = [&] { return random() % 8 < eighths; };
  if (!files::exists(data) || (!lists(data.parent_path(), data.filename()) && !survives())) {
    files::remove_all(data);
    return;
  }
  std::map<files::path, std::string> identities;
  std::ifstream listing(folder_ / "synced" / identity_of(data));
  files::path name;
  for (std::string number; listing >> name >> number;) {
    if (files::exists(data / name) || !survives()) identities[name] = number;
  }
  std::map<files::path, std::string> cached;  // in order, so that a seed means one outcome
  for (const auto& entry : files::directory_iterator(data)) {
    cached[entry.path().filename()] = identity_of(entry);
  }
  for (const auto& [file, identity] : cached) {
    if (survives()) identities[file] = identity;
    files::remove(data / file);
  }
  for (const auto& [file, identity] : identities) {
    std::ofstream(data / file) << bytes_after_power_cut(identity, survives);
  }
  assume_synced(data);
}

void faulty_disk::assume_synced(const files::path& data) const {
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
  if (weft::test::read_fails(fd)) return -1;
  return real(fd, bytes, size, offset);
}

ssize_t pwrite64(int fd, const void* bytes, std::size_t size, off64_t offset) {
  weft::test::take_step();
  if (weft::test::io_fault::fails(weft::test::io_step::write, &size)) return -1;
  if (weft::test::active("recording")) {
    weft::test::make_pages_dirty(fd, static_cast<std::size_t>(offset), size);
  }
  if (!weft::test::active("full") ||
      !weft::test::would_grow(fd, offset + static_cast<off64_t>(size))) {
    return ::syscall(SYS_pwrite64, fd, bytes, size, offset);
  }
  ::syscall(SYS_pwrite64, fd, bytes, size / 2, offset);
  errno = ENOSPC;
  return -1;
}

int ftruncate64(int fd, off64_t size) noexcept {
  weft::test::take_step();
  if (weft::test::io_fault::fails(weft::test::io_step::truncate)) return -1;
  return static_cast<int>(::syscall(SYS_ftruncate, fd, size));
}

int posix_fadvise64(int fd, off64_t offset, off64_t size, int advice) noexcept {
  static const auto real = REPLACED(posix_fadvise64);
  if (advice == POSIX_FADV_DONTNEED && weft::test::active("recording")) {
    weft::test::evict_pages(fd, static_cast<std::size_t>(offset), static_cast<std::size_t>(size));
  }
  return real(fd, offset, size, advice);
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

int renameat(int from_folder, const char* from, int to_folder, const char* to) noexcept {
  weft::test::take_step();
  weft::test::stall_if_slow();
  return weft::test::real_rename(from_folder, from, to_folder, to);
}

int rename(const char* from, const char* to) noexcept {
  return ::renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int unlinkat(int folder, const char* name, int flags) noexcept {
  weft::test::take_step();
  if (weft::test::active("unremovable")) {
    errno = EIO;
    return -1;
  }
  return static_cast<int>(::syscall(SYS_unlinkat, folder, name, flags));
}

/// Does not count the link that `identity_of` has made.
int lstat64(const char* path, struct stat64* status) noexcept {
  if (::fstatat64(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW) != 0) return -1;
  if (status->st_nlink > 1 && S_ISREG(status->st_mode) &&
      weft::test::active("synced/link-" + std::to_string(status->st_ino))) {
    --status->st_nlink;
  }
  return 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
