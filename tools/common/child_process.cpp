#include "child_process.hpp"

#include <weft/core/result.hpp>
#include "cpu_time.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <stdexcept>
#include <thread>

namespace weft::tools {
namespace {

descriptor capture_file() {
  descriptor file(::memfd_create("captured", MFD_CLOEXEC));
  // Without O_APPEND, two writers could take the same offset.
  if (!file || ::fcntl(file.get(), F_SETFL, O_APPEND) != 0) {
    throw std::system_error(last_os_error(), "cannot capture a child's output");
  }
  return file;
}

std::string captured_in(const descriptor& file) {
  std::string text;
  std::array<char, 4096> piece{};
  while (true) {
    const ssize_t size =
        ::pread(file.get(), piece.data(), piece.size(), static_cast<off_t>(text.size()));
    if (size <= 0) return text;
    text.append(piece.data(), static_cast<std::size_t>(size));
  }
}

std::vector<std::string> environment_with(const std::vector<std::string>& added) {
  std::vector<std::string> all = added;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto replaces = [name = text.substr(0, text.find('=') + 1)](const std::string& other) {
      return other.starts_with(name);
    };
    if (std::ranges::none_of(added, replaces)) all.emplace_back(text);
  }
  return all;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& each : words) pointers.push_back(each.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Leaves the child a zombie, so that its process id and its group's id are not reused.
std::optional<ending> look_for_end(pid_t child, int flags) {
  siginfo_t info{};
  while (::waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOWAIT | flags) != 0) {
    if (errno != EINTR) throw std::system_error(last_os_error(), "cannot wait for a child");
  }
  if (info.si_pid == 0) return std::nullopt;
  return info.si_code == CLD_EXITED ? ending{.status = info.si_status}
                                    : ending{.signal = info.si_status};
}

void reap(pid_t child) noexcept {
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

std::string ending::describe() const {
  if (signal == 0) return fmt::format("exited with status {}", status);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc's buffer is per thread
  return fmt::format("was killed by signal {} ({})", signal, ::strsignal(signal));
}

child_process::child_process(std::vector<std::string> command, const child_options& options)
    : output_(capture_file()), errors_(capture_file()) {
  if (command.empty()) throw std::invalid_argument("the command is empty");
  // Everything is prepared before the fork, since the child of a process with threads must not
  // allocate.
  std::vector<std::string> environment = environment_with(options.environment);
  const std::vector<char*> arguments = null_terminated(command);
  const std::vector<char*> variables = null_terminated(environment);
  cpu_set_t cpus{};
  for (const unsigned cpu : options.cpus) CPU_SET(cpu, &cpus);
  const sigset_t no_signals{};

  // A successful exec closes this pipe, and a failure sends its errno through it.
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(last_os_error(), "pipe");
  const descriptor from_child(ends[0]);
  descriptor to_parent(ends[1]);

  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(last_os_error(), "pipe");
  lifeline_ = descriptor(ends[0]);
  const descriptor inherited(ends[1]);

  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ < 0) throw std::system_error(last_os_error(), "cannot start a process");
  if (pid_ == 0) {
    if (::setpgid(0, 0) == 0 && ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent &&
        ::fcntl(inherited.get(), F_SETFD, 0) == 0 &&
        ::pthread_sigmask(SIG_SETMASK, &no_signals, nullptr) == 0 &&
        (options.cpus.empty() || ::sched_setaffinity(0, sizeof cpus, &cpus) == 0) &&
        ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
        ::dup2(output_.get(), STDOUT_FILENO) >= 0 && ::dup2(errors_.get(), STDERR_FILENO) >= 0) {
      ::execvpe(arguments[0], arguments.data(), variables.data());
    }
    const int cause = errno;
    [[maybe_unused]] const ssize_t sent = ::write(to_parent.get(), &cause, sizeof cause);
    ::_exit(127);
  }

  to_parent.close();
  int cause = 0;
  while (::read(from_child.get(), &cause, sizeof cause) < 0 && errno == EINTR) {
  }
  if (cause != 0) {
    reap(pid_);
    throw std::system_error(cause, std::system_category(), "cannot run " + command.front());
  }
}

child_process::~child_process() {
  ::kill(-pid_, SIGTERM);
  const time_point patience_ends = deadline_after(std::chrono::seconds(3));
  pollfd hung_up{.fd = lifeline_.get(), .events = 0, .revents = 0};
  while ((!ended() || ::poll(&hung_up, 1, 0) != 1) && now() < patience_ends) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  ::kill(-pid_, SIGKILL);
  // The child may have left its process group.
  ::kill(pid_, SIGKILL);
  reap(pid_);
}

std::string child_process::output() const {
  return captured_in(output_);
}

std::string child_process::errors() const {
  return captured_in(errors_);
}

std::optional<ending> child_process::ended() const {
  return look_for_end(pid_, WNOHANG);
}

ending child_process::wait() const {
  return look_for_end(pid_, 0).value_or(ending{});
}

duration child_process::cpu_time() const {
  return cpu_time_with_descendants(pid_);
}

}  // namespace weft::tools
