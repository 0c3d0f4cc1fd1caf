#include "core/src/observe/patient_write.hpp"

#include "core/src/support/errno_keeper.hpp"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>
#include <algorithm>
#include <climits>
#include <csignal>

namespace weft::detail {
namespace {

/// While this guard lives, a write to a pipe without a reader fails with EPIPE and no SIGPIPE is
/// delivered.
class without_broken_pipe {
 public:
  without_broken_pipe() noexcept {
    sigemptyset(&only_);
    sigaddset(&only_, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &only_, &before_);
  }
  without_broken_pipe(const without_broken_pipe&) = delete;
  without_broken_pipe& operator=(const without_broken_pipe&) = delete;
  ~without_broken_pipe() {
    constexpr timespec at_once{};
    if (errno == EPIPE) ::sigtimedwait(&only_, nullptr, &at_once);
    ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t only_{};
  sigset_t before_{};
};

bool becomes_writable(int fd, duration patience) noexcept {
  constexpr duration longest_poll = std::chrono::hours(1);
  const time_point give_up = deadline_after(patience, std::chrono::steady_clock::now());
  for (;;) {
    const duration left = give_up - std::chrono::steady_clock::now();
    const auto timeout =
        std::chrono::ceil<std::chrono::milliseconds>(std::clamp(left, duration(), longest_poll));
    pollfd wanted{.fd = fd, .events = POLLOUT, .revents = 0};
    const int ready = ::poll(&wanted, 1, static_cast<int>(timeout.count()));
    if (ready > 0 || (ready < 0 && errno != EINTR)) return true;  // the write will meet any error
    if (left <= duration()) return false;
  }
}

}  // namespace

std::string_view first_piece(std::string_view text) noexcept {
  if (text.size() <= PIPE_BUF) return text;
  const std::size_t line_end = text.rfind('\n', PIPE_BUF - 1);
  return text.substr(0, line_end != std::string_view::npos ? line_end + 1 : PIPE_BUF);
}

bool write_patiently(int fd, std::string_view text, duration patience) noexcept {
  const errno_keeper callers;
  const without_broken_pipe quietly;
  while (!text.empty()) {
    if (!becomes_writable(fd, patience)) return false;
    const std::string_view piece = first_piece(text);
    if (const ssize_t count = ::write(fd, piece.data(), piece.size()); count >= 0) {
      text.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EINTR && errno != EAGAIN) {
      break;
    }
  }
  return true;
}

}  // namespace weft::detail
