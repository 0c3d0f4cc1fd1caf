#include "log_writer.hpp"

#include <weft/core/result.hpp>
#include "helper_thread.hpp"

#include <fmt/core.h>

#include <poll.h>
#include <unistd.h>
#include <chrono>
#include <csignal>
#include <utility>

namespace weft::detail {
namespace {

void write_to_standard_error(std::string_view text) noexcept {
  while (!text.empty()) {
    const ssize_t count = ::write(STDERR_FILENO, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(static_cast<std::size_t>(count));
    } else if (last_os_error() == std::errc::operation_would_block) {
      pollfd writable{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
      ::poll(&writable, 1, -1);
    } else if (last_os_error() != std::errc::interrupted) {
      return;
    }
  }
}

/// A log reader that has gone away should not end the service.
void block_broken_pipe() noexcept {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

}  // namespace

log_writer::~log_writer() {
  {
    const std::lock_guard held(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }
  if (thread_) ::pthread_join(*thread_, nullptr);
  write_to_standard_error(pending_);  // anything only if no thread could be started
}

void log_writer::append(std::string_view line) noexcept {
  const std::lock_guard held(mutex_);
  const bool had_work = has_work();
  if (dropped_ > 0 || pending_.size() + line.size() > most_pending) {
    ++dropped_;
  } else {
    pending_ += line;
  }
  if (!thread_) {
    const auto main = [](void* self) -> void* {
      static_cast<log_writer*>(self)->serve();
      return nullptr;
    };
    if (const auto started = start_helper_thread("weft-log", cpus_, main, this)) thread_ = *started;
  }
  if (!had_work) changed_.notify_all();
}

void log_writer::flush() noexcept {
  std::unique_lock held(mutex_);
  changed_.wait_for(held, std::chrono::seconds(1), [this] { return !has_work() && !writing_; });
}

void log_writer::serve() noexcept {
  block_broken_pipe();
  std::string batch;
  std::unique_lock held(mutex_);
  for (;;) {
    changed_.wait(held, [this] { return has_work() || stopping_; });
    if (!has_work()) return;
    batch.swap(pending_);
    const std::size_t dropped = std::exchange(dropped_, 0);
    writing_ = true;
    held.unlock();

    if (dropped > 0) {
      batch += fmt::format("weft: {} log lines were dropped: standard error is not keeping up\n",
                           dropped);
    }
    write_to_standard_error(batch);
    batch.clear();

    held.lock();
    writing_ = false;
    changed_.notify_all();
  }
}

}  // namespace weft::detail
