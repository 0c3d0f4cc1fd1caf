// A core adds its text to the queue, and wakes the thread only if that has set `asleep_`. As in the
// cores' own sleep, both sides write and then read, sequentially consistently, so no text is left.
//
// `mutex_` is for the plain threads, which wait for their texts, and for starting and stopping. A
// signal handler cannot take it, so it follows the thread's progress in the atomics.
//
// A thread whose reader has stopped may be inside a write for ever. The last `log_thread` then
// leaves it behind, and the next one takes it on again.
#include "core/src/observe/standard_error.hpp"

#include "core/src/fiber/scheduler.hpp"
#include "core/src/observe/log_queue.hpp"
#include "core/src/observe/patient_write.hpp"
#include "core/src/observe/standard_descriptors.hpp"
#include "core/src/support/errno_keeper.hpp"
#include "core/src/support/helper_thread.hpp"

#include <fmt/core.h>

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace weft::detail {
namespace {

/// Whether a thread of this process takes text. A child of a fork has no such thread.
std::atomic<bool> queueing{false};
log_queue queued;
/// How many of the queue's texts have been written or dropped, at the least.
std::atomic<std::uint64_t> texts_finished{0};
/// Since when the thread has been writing without getting anything out, or `never`.
std::atomic<time_point> waiting_since{never};
/// Whether the reader has been given up on, and has taken nothing since.
std::atomic<bool> reader_stalled{false};

time_point real_time() noexcept {
  return std::chrono::steady_clock::now();
}

time_point end_of_patience() noexcept {
  return std::min(waiting_since.load(), real_time()) + patience_with_readers;
}

void write_directly(std::string_view text) noexcept {
  if (text.empty()) return;
  const duration patience = reader_stalled ? duration() : patience_with_readers;
  reader_stalled = !write_patiently(STDERR_FILENO, text, patience);
}

/// Gathers texts into pieces that a pipe takes whole, and writes them however long that takes.
class piece_writer {
 public:
  void add(std::string_view text) noexcept {
    if (size_ + text.size() > buffer_.size()) flush();
    if (text.size() > buffer_.size()) return write(text);
    size_ += text.copy(buffer_.data() + size_, text.size());
  }

  void flush() noexcept { write({buffer_.data(), std::exchange(size_, 0)}); }

 private:
  static void write(std::string_view text) noexcept {
    while (!text.empty()) {
      const std::string_view piece = first_piece(text);
      write_patiently(STDERR_FILENO, piece, duration::max());
      text.remove_prefix(piece.size());
      waiting_since = real_time();
      reader_stalled = false;
    }
  }

  std::array<char, PIPE_BUF> buffer_{};
  std::size_t size_ = 0;
};

class log_writer {
 public:
  static log_writer& instance() {
    static auto* const writer = new log_writer;  // never destroyed: `exit` may come at any time
    return *writer;
  }

  /// For a core, whose runtime keeps the thread running.
  void add(std::string_view text, unsigned core) noexcept {
    queued.add(text, core);
    wake();
  }

  /// For any other thread. False if there is no thread to write it.
  bool add_and_wait(std::string_view text) noexcept {
    std::unique_lock held(mutex_);
    if (users_ == 0) return false;
    add(text, log_queue::lane_count - 1);
    wait_patiently(held, [added = queued.added()] { return texts_finished >= added; });
    return true;
  }

  void open() {
    const std::lock_guard in_turn(life_cycle_);
    const std::lock_guard held(mutex_);
    if (!thread_runs_) {
      thread_ = start_helper_thread("the log", [this] { serve(); });
      thread_runs_ = true;
      queueing = true;
    }
    ++users_;
  }

  void close() noexcept {
    const std::lock_guard in_turn(life_cycle_);
    std::unique_lock held(mutex_);
    if (--users_ > 0) return;
    wake();
    wait_patiently(held, [this] { return !thread_runs_; });
    const bool left_behind = thread_runs_;
    held.unlock();
    if (left_behind) reader_stalled = true;
    if (thread_.joinable()) left_behind ? thread_.detach() : thread_.join();
  }

 private:
  log_writer() noexcept { ::sem_init(&bell_, 0, 0); }

  void wake() noexcept {
    if (asleep_.load() && asleep_.exchange(false)) ::sem_post(&bell_);
  }

  void wait_patiently(std::unique_lock<std::mutex>& held, const auto& done) noexcept {
    while (!done() && real_time() < end_of_patience()) changed_.wait_until(held, end_of_patience());
  }

  void serve() noexcept {
    ::pthread_setname_np(::pthread_self(), "weft-log");
    // A crash's handler waits for this thread, so it must not run on it.
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);

    for (;;) {
      const std::uint64_t added = queued.added();
      write_queued();
      std::unique_lock held(mutex_);
      texts_finished = added;
      changed_.notify_all();
      asleep_.store(true);
      if (queued.added() != added) continue;
      if (users_ == 0) {
        thread_runs_ = false;
        return;
      }
      held.unlock();
      ::sem_wait(&bell_);
    }
  }

  void write_queued() noexcept {
    asleep_.store(false);
    waiting_since = real_time();
    piece_writer out;
    if (const auto dropped = queued.take([&out](std::string_view text) { out.add(text); })) {
      std::array<char, 100> line{};
      out.add({line.data(),
               fmt::format_to(line.data(),
                              "weft: {} log lines were dropped: standard error is not keeping up\n",
                              dropped)});
    }
    out.flush();
    waiting_since = never;
  }

  std::atomic<bool> asleep_{false};
  sem_t bell_{};

  alignas(cache_line) std::mutex
      life_cycle_;  // held throughout `open` and `close`, and guards `thread_`
  std::thread thread_;
  std::mutex mutex_;
  std::condition_variable changed_;
  unsigned users_ = 0;
  bool thread_runs_ = false;
};

void finish_before_exit() noexcept {
  write_last_words();
  queueing = false;  // what a static destructor logs after this is written at once
}

}  // namespace

void write_to_standard_error(std::string_view text) noexcept {
  if (text.empty()) return;
  const errno_keeper callers;
  const scheduler* const here = scheduler::current();
  if (queueing && here != nullptr && !here->settings().simulated) {
    log_writer::instance().add(text, here->settings().core);
  } else if (!queueing || !log_writer::instance().add_and_wait(text)) {
    write_directly(text);
  }
}

void write_last_words(std::string_view text) noexcept {
  const errno_keeper callers;
  const std::uint64_t accepted = queueing ? queued.added() : 0;
  // The thread may never come, if the signal has interrupted the core that was about to wake it.
  for (time_point give_up = end_of_patience();
       texts_finished < accepted && real_time() < give_up;) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    if (waiting_since.load() != never) give_up = end_of_patience();
  }
  if (texts_finished < accepted) reader_stalled = true;
  write_directly(text);
}

log_thread::log_thread() {
  occupy_standard_descriptors();
  [[maybe_unused]] static const int registered =
      std::atexit(finish_before_exit) + std::at_quick_exit(finish_before_exit) +
      ::pthread_atfork(nullptr, nullptr, [] { queueing = false; });
  log_writer::instance().open();
}

log_thread::~log_thread() {
  log_writer::instance().close();
}

}  // namespace weft::detail
