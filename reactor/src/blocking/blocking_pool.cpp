#include "reactor/src/blocking/blocking_pool.hpp"

#include "reactor/src/runtime/thread.hpp"

namespace weft::detail {

blocking_pool::blocking_pool(const config& settings, unsigned kept_threads) noexcept
    : most_threads_(settings.blocking_threads),
      kept_threads_(kept_threads),
      keep_alive_(settings.blocking_keep_alive),
      stack_size_(settings.stack_size) {}

blocking_pool::~blocking_pool() {
  std::unique_lock held(mutex_);
  stopping_ = true;
  while (idler* each = idlers_.pop_front()) each->summoned.notify_one();
  thread_ended_.wait(held, [this] { return threads_ == 0; });
  held.unlock();
  if (last_ended_) ::pthread_join(*last_ended_, nullptr);
}

void blocking_pool::submit(job& work) noexcept {
  std::unique_lock held(mutex_);
  queue_.push_back(work);
  // Wake the thread that became idle last, so that the others can time out when jobs are few.
  if (idler* latest = idlers_.back()) {
    latest->unlink();
    latest->summoned.notify_one();
  } else if (threads_ < most_threads_) {
    ++threads_;
    held.unlock();
    add_thread();
  }
}

/// Starts a thread that has been counted already. That is slow, so the mutex is not held.
void blocking_pool::add_thread() noexcept {
  const auto main = [](void* self) -> void* {
    static_cast<blocking_pool*>(self)->serve();
    return nullptr;
  };
  const auto started = start_thread("weft-blocking", main, this, {.least = stack_size_});
  if (started) return;
  const std::lock_guard held(mutex_);
  if (--threads_ > 0) return;
  while (job* stranded = queue_.pop_front()) {
    stranded->failure = started.error();
    stranded->waiter.wake();
  }
}

bool blocking_pool::withdraw(job& work) noexcept {
  const std::lock_guard held(mutex_);
  if (!work.linked()) return false;
  work.unlink();
  return true;
}

/// False if the thread should end.
bool blocking_pool::wait_for_job(std::unique_lock<std::mutex>& held) noexcept {
  while (queue_.empty()) {
    if (stopping_) return false;
    idler self;
    idlers_.push_back(self);
    const auto is_summoned = [&] { return !self.linked(); };
    if (self.summoned.wait_for(held, keep_alive_, is_summoned)) continue;
    if (threads_ > kept_threads_) {
      self.unlink();
      return false;
    }
    self.summoned.wait(held, is_summoned);
  }
  return true;
}

void blocking_pool::serve() noexcept {
  std::unique_lock held(mutex_);
  while (wait_for_job(held)) {
    const job& next = *queue_.pop_front();
    held.unlock();
    next.work();
    // The mutex is taken before the wake, so that the fiber's next job finds this thread idle and
    // does not start another.
    held.lock();
    next.waiter.wake();
  }
  const std::optional<pthread_t> before = std::exchange(last_ended_, ::pthread_self());
  --threads_;
  thread_ended_.notify_all();
  held.unlock();
  if (before) ::pthread_join(*before, nullptr);
}

}  // namespace weft::detail
