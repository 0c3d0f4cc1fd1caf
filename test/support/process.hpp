// Child processes: for code that is meant to die, for confinement, and for the real programs.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/reactor/descriptor.hpp>

#include <sys/types.h>
#include <filesystem>
#include <string>
#include <vector>

namespace weft::test {

struct ending {
  /// As a shell gives it: 128 plus the number of a fatal signal.
  int status = 0;
  std::string out;
  std::string err;

  [[nodiscard]] bool says(std::string_view text) const { return err.find(text) != err.npos; }
};

/// Killed when this object or this process goes, and after two minutes.
class process {
 public:
  /// Runs `body` in a fork. No runtime may be running in this process.
  explicit process(detail::function_ref<void()> body);

  /// The first word is a program of this build, or else one on the PATH. `environment` has
  /// "NAME=value" entries to add.
  explicit process(std::vector<std::string> command, std::vector<std::string> environment = {});

  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process();

  /// Waits for the "listening on" line, and returns the address in it.
  std::string listening_address();

  void signal(int number) const noexcept;
  [[nodiscard]] pid_t id() const noexcept { return pid_; }

  ending wait();
  ending stop(int number) {
    signal(number);
    return wait();
  }

 private:
  pid_t pid_ = -1;
  descriptor out_;
  descriptor err_;
};

/// Checks that `body`, in a fiber on two cores, aborts with `message` in its output.
void check_panics(std::string_view message, detail::function_ref<void()> body);

/// A new folder, which is removed with this object.
class scratch_folder {
 public:
  scratch_folder();
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder();

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

  /// Makes the folders on the way too.
  void write(const std::string& name, std::string_view content) const;
  [[nodiscard]] std::string read(const std::string& name) const;

 private:
  std::filesystem::path path_;
};

/// A figure in KiB from /proc/PID/status, such as "VmRSS".
std::size_t status_kib(std::string_view name, pid_t pid = 0);

}  // namespace weft::test
