// `mutex` guards the queue, and is never held during a write. A signal handler cannot take it, so
// it follows the thread's progress in the atomics, which publish nothing but their own values.
//
// A thread whose reader has stopped may be inside a write for ever. The last `log_thread` then
// leaves it behind, and the next one takes it on again.
#include "core/src/observe/standard_error.hpp"

#include "core/src/fiber/scheduler.hpp"
#include "core/src/observe/patient_write.hpp"
#include "core/src/observe/standard_descriptors.hpp"
#include "core/src/support/errno_keeper.hpp"

#include <fmt/core.h>

#include <pthread.h>
#include <unistd.h>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace weft::detail {
namespace {

constexpr std::size_t most_queued = std::size_t{4} << 20;

/// The process whose thread takes text, or 0. A child of a fork has no such thread.
std::atomic<pid_t> queueing_process{0};
std::atomic<std::uint64_t> texts_accepted{0};
std::atomic<std::uint64_t> texts_finished{0};
/// Since when the thread has had something to write without getting any of it out.
std::atomic<time_point> waiting_since{};
/// Whether the reader has been given up on, and has taken nothing since.
std::atomic<bool> reader_stalled{false};

time_point real_time() noexcept {
  return std::chrono::steady_clock::now();
}

time_point end_of_patience() noexcept {
  return waiting_since.load() + patience_with_readers;
}

void write_directly(std::string_view text) noexcept {
  if (text.empty()) return;
  const duration patience = reader_stalled ? duration() : patience_with_readers;
  reader_stalled = !write_patiently(STDERR_FILENO, text, patience);
}

class text_queue {
 public:
  static text_queue& instance() {
    static auto* const queue = new text_queue;  // never destroyed: `exit` may come at any time
    return *queue;
  }

  /// False if there is no thread to write it.
  bool add(std::string_view text, bool wait_until_written) noexcept {
    std::unique_lock held(mutex_);
    if (users_ == 0) return false;
    if (texts_accepted == texts_finished) {
      waiting_since = real_time();
      changed_.notify_all();
    }
    const std::uint64_t number = ++texts_accepted;
    if (dropped_ > 0 || queued_.size() >= most_queued || !try_append(text)) ++dropped_;
    if (wait_until_written) wait_patiently(held, [number] { return texts_finished >= number; });
    return true;
  }

  void open() {
    const std::lock_guard in_turn(life_cycle_);
    const std::lock_guard held(mutex_);
    if (!thread_runs_) {
      thread_ = std::thread([this] { serve(); });
      thread_runs_ = true;
      queueing_process = ::getpid();
    }
    ++users_;
  }

  void close() noexcept {
    const std::lock_guard in_turn(life_cycle_);
    std::unique_lock held(mutex_);
    if (--users_ > 0) return;
    if (texts_accepted == texts_finished) waiting_since = real_time();
    changed_.notify_all();
    wait_patiently(held, [this] { return !thread_runs_; });
    const bool left_behind = thread_runs_;
    held.unlock();
    if (left_behind) reader_stalled = true;
    if (thread_.joinable()) left_behind ? thread_.detach() : thread_.join();
  }

 private:
  bool try_append(std::string_view text) noexcept {
    try {
      queued_ += text;
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    }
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

    std::string batch;
    std::unique_lock held(mutex_);
    for (;;) {
      changed_.wait(held, [this] { return texts_finished != texts_accepted || users_ == 0; });
      const std::uint64_t accepted = texts_accepted;
      if (accepted == texts_finished) break;
      batch.swap(queued_);
      const std::size_t dropped = std::exchange(dropped_, 0);
      held.unlock();
      write_batch(batch, dropped);
      held.lock();
      texts_finished = accepted;
      changed_.notify_all();
    }
    thread_runs_ = false;
    changed_.notify_all();
  }

  static void write_batch(std::string& batch, std::size_t dropped) noexcept {
    if (dropped > 0) {
      batch += fmt::format("weft: {} log lines were dropped: standard error is not keeping up\n",
                           dropped);
    }
    for (std::string_view rest = batch; !rest.empty();) {
      const std::string_view piece = first_piece(rest);
      write_patiently(STDERR_FILENO, piece, duration::max());
      rest.remove_prefix(piece.size());
      waiting_since = real_time();
      reader_stalled = false;
    }
    batch.clear();
  }

  std::mutex life_cycle_;  // held throughout `open` and `close`, and guards `thread_`
  std::thread thread_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string queued_;
  std::size_t dropped_ = 0;
  unsigned users_ = 0;
  bool thread_runs_ = false;
};

void finish_before_exit() noexcept {
  write_last_words();
  queueing_process = 0;  // what a static destructor logs after this is written at once
}

}  // namespace

void write_to_standard_error(std::string_view text) noexcept {
  if (text.empty()) return;
  const errno_keeper callers;
  const bool may_block = scheduler::current() == nullptr;
  if (queueing_process != ::getpid() || !text_queue::instance().add(text, may_block))
    write_directly(text);
}

void write_last_words(std::string_view text) noexcept {
  const errno_keeper callers;
  const std::uint64_t accepted = queueing_process == ::getpid() ? texts_accepted.load() : 0;
  while (texts_finished < accepted && real_time() < end_of_patience()) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  if (texts_finished < accepted) reader_stalled = true;
  write_directly(text);
}

log_thread::log_thread() {
  occupy_standard_descriptors();
  [[maybe_unused]] static const int registered =
      std::atexit(finish_before_exit) + std::at_quick_exit(finish_before_exit);
  text_queue::instance().open();
}

log_thread::~log_thread() {
  text_queue::instance().close();
}

}  // namespace weft::detail
