#include "server_process.hpp"

#include <weft/reactor/descriptor.hpp>
#include "http_client.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include <csignal>
#include <ctime>
#include <sstream>
#include <vector>

namespace weft::compare {
namespace {

pid_t start_child(std::vector<std::string> arguments, const descriptor& output) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& each : arguments) pointers.push_back(each.data());
  pointers.push_back(nullptr);

  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) throw std::system_error(last_os_error(), "cannot start the server");
  if (child > 0) return child;
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent &&
      ::dup2(output.get(), STDOUT_FILENO) >= 0) {
    ::execv(pointers[0], pointers.data());
  }
  ::_exit(127);
}

/// Cut short if the writer leaves or is silent for ten seconds.
std::string first_line(const descriptor& input) {
  constexpr int patience_ms = 10'000;
  std::string line;
  pollfd readable{.fd = input.get(), .events = POLLIN, .revents = 0};
  for (char next = 0; ::poll(&readable, 1, patience_ms) > 0 && ::read(input.get(), &next, 1) == 1 &&
                      next != '\n';) {
    line += next;
  }
  return line;
}

}  // namespace

server_process::server_process(const std::filesystem::path& program, const config& settings) {
  if (::access(program.c_str(), X_OK) != 0) {
    const std::error_code error = last_os_error();
    throw std::system_error(error, fmt::format("cannot run {}", program.string()));
  }
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(last_os_error(), "pipe");
  const descriptor from_server(ends[0]);
  pid_ = start_child({program, "--port=0", fmt::format("--cores={}", settings.cores),
                      fmt::format("--steal={}", to_string(settings.steal)),
                      fmt::format("--backend={}", to_string(settings.backend)),
                      fmt::format("--chaos={}", settings.chaos)},
                     descriptor(ends[1]));

  const std::string line = first_line(from_server);
  const auto listening = net::address::parse(line.substr(line.rfind(' ') + 1));
  if (!listening) {
    end();
    throw std::runtime_error(fmt::format("{} did not start listening", program.string()));
  }
  address_ = *listening;
}

server_process::~server_process() {
  end();
}

void server_process::end() const noexcept {
  ::kill(pid_, SIGTERM);
  ::waitpid(pid_, nullptr, 0);
}

duration server_process::cpu_time() const {
  clockid_t clock{};
  timespec used{};
  if (::clock_getcpuclockid(pid_, &clock) != 0 || ::clock_gettime(clock, &used) != 0) {
    throw std::runtime_error("cannot read the server's CPU time");
  }
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

counter_values server_process::counters() const {
  counter_values totals;
  std::istringstream lines(http_client(address_).get("/metrics"));
  for (std::string line; std::getline(lines, line);) {
    for (const auto& each : all_counters) {
      if (line.starts_with(fmt::format("weft_{}_total{{", each.name))) {
        totals[each.id] += std::stoull(line.substr(line.rfind(' ')));
      }
    }
  }
  return totals;
}

std::string server_process::driver() const {
  constexpr std::string_view label = "backend=\"";
  const std::string metrics = http_client(address_).get("/metrics");
  const std::size_t start = metrics.find(label) + label.size();
  return metrics.substr(start, metrics.find('"', start) - start);
}

}  // namespace weft::compare
