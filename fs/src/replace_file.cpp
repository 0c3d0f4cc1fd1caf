// The new content goes into a temporary file beside the target. That file is given everything else
// that the target has, is synced, and is renamed over the target. All of it runs as one job on a
// thread for files, so that neither a cancellation nor the thread limit can stop it half way.
#include <weft/fs/operations.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/reactor/descriptor.hpp>
#include "fs/src/disk_turn.hpp"
#include "fs/src/system_calls.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <map>
#include <optional>

namespace weft::fs {
namespace {

/// Its members block, and throw `error`.
class replacement {
 public:
  explicit replacement(const std::filesystem::path& given) : given_(given), target_(given) {}

  void run(std::string_view content) {
    follow_links();
    const std::optional<struct stat> old = examine_target();
    const descriptor folder(
        ::open(detail::folder_of(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    check(folder.get(), "its folder cannot be opened");

    temporary_ = detail::temporary_beside(target_);
    // Until it has the old file's permissions, nobody else may open it.
    const descriptor made(
        ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666));
    check(made.get(), "no new file can be made beside it");
    try {
      if (old) keep_flags(made.get());  // Some of them can be set only on an empty file.
      check(detail::write_fully(made.get(), 0, content), "the new content cannot be written");
      if (old) keep_metadata(made.get(), *old);
      sync(made, "the new content cannot be synced");
      check(std::rename(temporary_.c_str(), target_.c_str()), "the new file cannot take its name");
    } catch (...) {
      ::unlink(temporary_.c_str());
      throw;
    }
    sync(folder, "it has the new content, but its folder cannot be synced");
  }

 private:
  using attributes = std::map<std::string, std::string>;

  [[noreturn]] void refuse(std::errc code, const char* reason) const {
    throw error(std::make_error_code(code), "replace", given_, reason);
  }

  void check(long status, const char* reason) const {
    if (status < 0) refuse(static_cast<std::errc>(errno), reason);
  }

  void sync(const descriptor& opened, const char* reason) const {
    check(detail::uninterrupted([&] { return ::fsync(opened.get()); }), reason);
  }

  /// Finds the name that opening the given path would reach or create.
  void follow_links() {
    constexpr int most_links = 40;  // as in the kernel
    for (int followed = 0; followed <= most_links; ++followed) {
      std::error_code no_link;
      const auto next = std::filesystem::read_symlink(target_, no_link);
      if (no_link) return;
      target_ = detail::folder_of(target_) / next;
    }
    refuse(std::errc::too_many_symbolic_link_levels, "");
  }

  /// Gives nothing if there is no file yet.
  [[nodiscard]] std::optional<struct stat> examine_target() const {
    // This goes through the given path, so that the kernel applies its rules for following links.
    struct stat reached{};
    if (::stat(given_.c_str(), &reached) != 0) {
      if (errno != ENOENT) check(-1, "");
      return std::nullopt;
    }
    if (S_ISDIR(reached.st_mode)) refuse(std::errc::is_a_directory, "");
    if (!S_ISREG(reached.st_mode)) refuse(std::errc::not_supported, "it is not a regular file");
    struct stat named{};
    check(::lstat(target_.c_str(), &named), "the file that it leads to has no name");
    if (named.st_nlink > 1) {
      refuse(std::errc::too_many_links, "its other hard links would keep the old content");
    }
    return named;
  }

  /// The flags that chattr(1) sets. Not every file system has them.
  void keep_flags(int made) const {
    constexpr int kept = FS_SECRM_FL | FS_UNRM_FL | FS_COMPR_FL | FS_SYNC_FL | FS_NODUMP_FL |
                         FS_NOATIME_FL | FS_NOCOMP_FL | FS_NOCOW_FL;
    const descriptor old(::open(target_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!old && errno != EACCES) check(-1, "its flags cannot be read");
    int wanted = 0;
    int present = 0;
    if (!old || ::ioctl(old.get(), FS_IOC_GETFLAGS, &wanted) != 0 ||
        ::ioctl(made, FS_IOC_GETFLAGS, &present) != 0) {
      return;
    }
    wanted = (present & ~kept) | (wanted & kept);
    if (wanted != present)
      check(::ioctl(made, FS_IOC_SETFLAGS, &wanted), "its flags cannot be kept");
  }

  [[nodiscard]] attributes attributes_of(const std::filesystem::path& file) const {
    constexpr const char* unreadable = "its extended attributes cannot be read";
    std::string names(XATTR_LIST_MAX, '\0');
    const ssize_t listed = ::listxattr(file.c_str(), names.data(), names.size());
    if (listed < 0 && errno == ENOTSUP) return {};
    check(listed, unreadable);
    attributes found;
    std::string value(XATTR_SIZE_MAX, '\0');
    for (std::size_t at = 0; at < static_cast<std::size_t>(listed); at = names.find('\0', at) + 1) {
      const std::string name = &names[at];
      // These vouch for the old content, and writing in place would drop or renew them too.
      if (name == "security.capability" || name == "security.ima" || name == "security.evm")
        continue;
      const ssize_t size = ::getxattr(file.c_str(), name.c_str(), value.data(), value.size());
      check(size, unreadable);
      found[name] = value.substr(0, static_cast<std::size_t>(size));
    }
    return found;
  }

  void keep_metadata(int made, const struct stat& old) const {
    struct stat fresh{};
    check(::fstat(made, &fresh), "");
    if (fresh.st_uid != old.st_uid || fresh.st_gid != old.st_gid) {
      check(::fchown(made, old.st_uid, old.st_gid), "its owner and group cannot be kept");
    }

    // An access control list is one of these. The new file may have got one from its folder.
    constexpr const char* not_kept = "its extended attributes cannot be kept";
    const attributes wanted = attributes_of(target_);
    const attributes present = attributes_of(temporary_);
    for (const auto& [name, value] : present) {
      if (!wanted.contains(name)) check(::fremovexattr(made, name.c_str()), not_kept);
    }
    const auto keep = [&](const std::string& name, const std::string& value) {
      if (present.contains(name) && present.at(name) == value) return;
      check(::fsetxattr(made, name.c_str(), value.data(), value.size(), 0), not_kept);
    };
    // The list may make the file read-only, and then its owner could set no other attribute.
    const std::string access_list = "system.posix_acl_access";
    for (const auto& [name, value] : wanted) {
      if (name != access_list) keep(name, value);
    }
    if (wanted.contains(access_list)) keep(access_list, wanted.at(access_list));
    // This comes last, since a change of owner clears the set-user-ID bit.
    check(::fchmod(made, old.st_mode & ALLPERMS), "its permissions cannot be kept");
  }

  const std::filesystem::path& given_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
};

}  // namespace

result<void> replace_file(const std::filesystem::path& path, std::string_view content) {
  weft::detail::require_fiber("fs::replace_file()");
  const detail::disk_turn turn;
  if (turn.failure()) return error(turn.failure(), "replace", path);
  try {
    return detail::on_pool("replace", path, [&] {
      replacement(path).run(content);
      return 0;
    });
  } catch (const error& failure) {
    return failure;
  }
}

}  // namespace weft::fs
