// A program that runs as a child, and does not outlive this process.
#pragma once

#include <weft/core/time.hpp>
#include <weft/reactor/descriptor.hpp>

#include <sys/types.h>
#include <optional>
#include <string>
#include <vector>

namespace weft::tools {

struct child_options {
  /// "NAME=value" entries, which are added to this process's or replace them.
  std::vector<std::string> environment{};
  /// The CPUs that the child may run on. If the list is empty, they are those of the calling
  /// thread.
  std::vector<unsigned> cpus{};
};

struct ending {
  /// A child either exits with a status or is killed by a signal. The other field is 0.
  int status = 0;
  int signal = 0;

  [[nodiscard]] bool succeeded() const noexcept { return status == 0 && signal == 0; }

  /// Returns a phrase such as "exited with status 3" or "was killed by signal 9 (Killed)".
  [[nodiscard]] std::string describe() const;
};

/// The child leads a process group of its own, so the terminal's Ctrl-C does not reach it. The
/// kernel kills it, though not its own children, when the thread that started it ends. It reads
/// from /dev/null and writes to files in memory, so it never waits for a reader.
class child_process {
 public:
  /// The first word is looked up on the PATH unless it has a slash. Throws `std::system_error` if
  /// it cannot be run.
  explicit child_process(std::vector<std::string> command, const child_options& options = {});
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;

  /// Sends the group SIGTERM, and SIGKILL once the child and its descendants have ended or three
  /// seconds have passed.
  ~child_process();

  /// The id is not reused for another process while this object lives, even after the child has
  /// ended.
  [[nodiscard]] pid_t pid() const noexcept { return pid_; }

  /// These return all that the child has written so far to standard output and to standard error.
  [[nodiscard]] std::string output() const;
  [[nodiscard]] std::string errors() const;

  /// Returns how the child ended, or nothing if it is still running. Does not wait.
  [[nodiscard]] std::optional<ending> ended() const;
  ending wait() const;

  /// Returns the CPU time of the child and its descendants.
  [[nodiscard]] duration cpu_time() const;

 private:
  descriptor output_;
  descriptor errors_;
  // The read end of a pipe whose write end the child and its descendants inherit. It hangs up once
  // they have all ended.
  descriptor lifeline_;
  pid_t pid_ = -1;
};

}  // namespace weft::tools
