#include "net/src/inherited_sockets.hpp"

#include "net/src/http/text.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <unistd.h>
#include <cstdlib>
#include <mutex>
#include <vector>

namespace weft::net::detail {
namespace {

namespace text = http::detail;

struct inherited_socket {
  std::string name;
  int number = -1;
};

std::string_view variable(const char* name) noexcept {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing in weft changes the environment
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<inherited_socket> find_inherited() {
  std::vector<inherited_socket> found;
  // The variables may have been meant for this process's parent.
  if (text::whole_number<pid_t>(variable("LISTEN_PID")) != ::getpid()) return found;
  constexpr int first_number = 3;
  const int count = text::whole_number<int>(variable("LISTEN_FDS")).value_or(0);
  std::string_view names = variable("LISTEN_FDNAMES");
  for (int index = 0; index < count && ::fcntl(first_number + index, F_SETFD, FD_CLOEXEC) == 0;
       ++index)
    found.push_back({std::string(text::cut(names, ':')), first_number + index});
  return found;
}

struct inheritance {
  std::mutex lock;
  std::vector<inherited_socket> left = find_inherited();
};

inheritance& own_inheritance() {
  static inheritance instance;
  return instance;
}

}  // namespace

std::optional<std::string_view> inherited_name_in(std::string_view address) noexcept {
  address = text::trimmed(address, " \t\r\n");
  if (!text::same_ignoring_case(text::cut(address, ':'), "systemd")) return std::nullopt;
  return text::whole_number<unsigned>(address) ? std::nullopt : std::optional(address);
}

bool has_inherited() {
  inheritance& all = own_inheritance();
  const std::lock_guard held(all.lock);
  return !all.left.empty();
}

listener take_inherited(std::string_view name) {
  inheritance& all = own_inheritance();
  const std::lock_guard held(all.lock);
  const auto found = std::ranges::find_if(
      all.left, [name](const inherited_socket& each) { return name.empty() || each.name == name; });
  if (found == all.left.end()) {
    throw std::system_error(
        make_error_code(std::errc::invalid_argument),
        fmt::format("systemd has handed over no socket{}{} that is not taken yet",
                    name.empty() ? "" : " with the FileDescriptorName ", name));
  }
  descriptor fd(found->number);
  result<listener> adopted = listener::adopt(std::move(fd));
  if (!adopted) {
    static_cast<void>(fd.release());  // NOLINT(bugprone-use-after-move): it stays after a failure
    throw std::system_error(adopted.error(),
                            "the socket from systemd must have ListenStream= and Accept=no");
  }
  all.left.erase(found);
  return std::move(*adopted);
}

}  // namespace weft::net::detail
