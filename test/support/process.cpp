#include "process.hpp"

#include <weft/reactor/runtime.hpp>
#include "catch.hpp"
#include "expect.hpp"
#include "skip.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

namespace weft::test {
namespace {

namespace files = std::filesystem;

std::string contents_of(const files::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

std::string contents_of(const descriptor& file) {
  return contents_of(files::path(fmt::format("/proc/self/fd/{}", file.get())));
}

[[noreturn]] void execute(std::vector<std::string>& command,
                          std::vector<std::string>& environment) {
  if (const files::path built = files::path(WEFT_BUILD_DIR) / command[0]; files::exists(built)) {
    command[0] = built;
  }
  for (std::string& entry : environment) ::putenv(entry.data());  // NOLINT(concurrency-mt-unsafe)
  std::vector<char*> pointers(command.size() + 1);
  std::ranges::transform(command, pointers.begin(), [](std::string& word) { return word.data(); });
  ::execvp(pointers[0], pointers.data());
  throw std::system_error(last_os_error(), command[0]);
}

}  // namespace

process::process(detail::function_ref<void()> body)
    : out_(::memfd_create("out", MFD_CLOEXEC)), err_(::memfd_create("err", MFD_CLOEXEC)) {
  static_cast<void>(std::fflush(nullptr));
  pid_ = ::fork();
  if (pid_ < 0) throw std::system_error(last_os_error(), "fork");
  if (pid_ > 0) return;

  for (const int number : {SIGABRT, SIGSEGV, SIGALRM, SIGINT, SIGTERM}) {
    static_cast<void>(std::signal(number, SIG_DFL));
  }
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::alarm(emulated() ? 900 : 120);
  // On a busy machine a report would now and then come between the lines that a test expects.
  ::setenv("WEFT_STALL_MS", "0", 1);  // NOLINT(concurrency-mt-unsafe): a fork has one thread
  ::dup2(out_.get(), STDOUT_FILENO);
  ::dup2(err_.get(), STDERR_FILENO);
  try {
    body();
  } catch (const std::exception& error) {
    expect(false, fmt::format("no exception, but got: {}", error.what()), __FILE__, __LINE__);
  }
  static_cast<void>(std::fflush(nullptr));
  ::_exit(take_findings().failures.empty() ? 0 : 1);
}

process::process(std::vector<std::string> command, std::vector<std::string> environment)
    : process([&] { execute(command, environment); }) {}

process::~process() {
  if (pid_ <= 0) return;
  signal(SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

std::string process::listening_address() {
  constexpr std::string_view prefix = "listening on ";
  for (;;) {
    const std::string out = contents_of(out_);
    if (out.starts_with(prefix) && out.find('\n') != std::string::npos) {
      return out.substr(prefix.size(), out.find('\n') - prefix.size());
    }
    siginfo_t ended{};
    ::waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid != 0) throw std::runtime_error("the server ended: " + wait().err);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

void process::signal(int number) const noexcept {
  if (pid_ > 0) ::kill(pid_, number);
}

ending process::wait() {
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && last_os_error() == std::errc::interrupted) {
  }
  pid_ = -1;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents_of(out_),
          contents_of(err_)};
}

void check_panics(std::string_view message, detail::function_ref<void()> body) {
  const ending end = process([&] { runtime({.cores = 2}).run(body); }).wait();
  INFO(end.err);
  CHECK(end.status == 128 + SIGABRT);
  CHECK(end.says(message));
}

scratch_folder::scratch_folder() {
  std::string name = files::path(WEFT_BUILD_DIR) / "scratch-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw std::system_error(last_os_error(), name);
  path_ = name;
}

scratch_folder::~scratch_folder() {
  std::error_code ignored;
  files::remove_all(path_, ignored);
}

void scratch_folder::write(const std::string& name, std::string_view content) const {
  files::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name) << content;
}

std::string scratch_folder::read(const std::string& name) const {
  return contents_of(path_ / name);
}

std::size_t status_kib(std::string_view name, pid_t pid) {
  const std::string status =
      contents_of(files::path(fmt::format("/proc/{}/status", pid != 0 ? pid : ::getpid())));
  return std::stoul(status.substr(status.find(name) + name.size() + 1));
}

}  // namespace weft::test
