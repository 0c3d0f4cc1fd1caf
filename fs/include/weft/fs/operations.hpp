// Operations on paths. Each runs on the threads for files, and is either not begun or waited for.
#pragma once

#include <weft/fs/error.hpp>
#include <weft/fs/status.hpp>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace weft::fs {

/// Follows symbolic links.
result<status> stat(const std::filesystem::path& path);

/// Replaces `to` if it exists. Durable only after `sync_directory`.
result<void> rename(const std::filesystem::path& from, const std::filesystem::path& to);

/// A file, or a directory that is empty.
result<void> remove(const std::filesystem::path& path);

/// The names in a directory, sorted.
result<std::vector<std::string>> list(const std::filesystem::path& directory);

/// Makes the directory and any missing parents, durably. It may exist already.
result<void> create_directories(const std::filesystem::path& directory);

/// Makes the creations, renames and removals in it durable.
result<void> sync_directory(const std::filesystem::path& directory);

/// The whole file. Fails with `errc::too_long` if it has more than `limit` bytes.
result<std::string> read_file(const std::filesystem::path& path, std::size_t limit);

/// Gives `path` this content, durably. At every moment, and after a crash, it has all of the old or
/// all of the new. A crash may leave a file named ".NAME.tmp-..." beside it.
///
/// It keeps what writing in place would keep: symbolic links on the way, even dangling ones, and
/// the owner, group, mode, extended attributes and the inode flags that docs/files.md lists. Where
/// it cannot, it fails. So it refuses a file with hard links, and anything that is not a regular
/// file. A read-only file is replaced, and stays read-only.
///
/// A failure changes nothing, unless it is the last step that fails, the sync of the folder. The
/// path then has the new content, but a crash may bring back the old.
result<void> replace_file(const std::filesystem::path& path, std::string_view content);

}  // namespace weft::fs
