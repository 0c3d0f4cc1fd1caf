// What a container does to a process. None of it can be undone, so it is for a child.
#pragma once

#include "process.hpp"

#include <sys/resource.h>
#include <cstdint>
#include <initializer_list>
#include <utility>

namespace weft::test {

/// As a seccomp profile does: from now on, that system call fails with `error`.
void deny_system_call(unsigned number, int error);

/// Makes madvise refuse MADV_GUARD_INSTALL, as kernels before 6.13 do.
void deny_light_guards();

/// Sets both the soft and the hard limit.
void lower_limit(int resource, rlim_t value);

/// Becomes a user to whom limits apply, if this is root.
void drop_root();

/// Shows this process each first path in place of the second. False where it may not have a mount
/// namespace.
bool pretend_files(std::initializer_list<std::pair<std::filesystem::path, const char*>> mounts);

/// Shows this process a cgroup whose quota is `cpus`, kept in `folder`. Nothing enforces it. False
/// where it may not have a mount namespace.
bool pretend_cpu_quota(const scratch_folder& folder, double cpus);

/// Shows this process an empty file system of that many bytes at `folder`. False where it may not
/// have a mount namespace.
bool mount_small_disk(const std::filesystem::path& folder, std::size_t bytes);

/// Runs `body` in a child, and checks that it meets its expectations.
ending check_succeeds(detail::function_ref<void()> body);

}  // namespace weft::test
