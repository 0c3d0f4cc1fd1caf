// The threads behind `blocking`: started on demand up to a limit, and ended when idle.
//
// One mutex guards everything. A job is on its fiber's stack, and is either in the queue, where the
// fiber may withdraw it, or with a thread, which wakes the fiber when it has run.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/intrusive_list.hpp>
#include <weft/core/result.hpp>
#include <weft/reactor/config.hpp>

#include <pthread.h>
#include <condition_variable>
#include <mutex>
#include <optional>

namespace weft::detail {

class blocking_pool {
 public:
  struct job : list_link {
    job(function_ref<void()> what, ticket who) noexcept : work(what), waiter(who) {}

    function_ref<void()> work;
    ticket waiter;
    std::error_code failure;  ///< Set if the fiber was woken although the job has not run.
  };

  /// Once started, `kept_threads` of the threads stay however long they are idle.
  blocking_pool(const config& settings, unsigned kept_threads) noexcept;
  blocking_pool(const blocking_pool&) = delete;
  blocking_pool& operator=(const blocking_pool&) = delete;

  /// No job may be left. Waits for the threads to end.
  ~blocking_pool();

  /// The job fails if there is no thread and none can be started.
  void submit(job& work) noexcept;

  /// False if the job has started.
  bool withdraw(job& work) noexcept;

 private:
  /// A thread that has nothing to do keeps one of these on its stack.
  struct idler : list_link {
    std::condition_variable summoned;
  };

  void add_thread() noexcept;
  void serve() noexcept;
  bool wait_for_job(std::unique_lock<std::mutex>& held) noexcept;

  unsigned most_threads_;
  unsigned kept_threads_;
  duration keep_alive_;
  std::size_t stack_size_;

  std::mutex mutex_;
  intrusive_list<job> queue_;
  intrusive_list<idler> idlers_;
  unsigned threads_ = 0;
  bool stopping_ = false;
  std::condition_variable thread_ended_;
  std::optional<pthread_t> last_ended_;  // each thread that ends joins the one before it
};

}  // namespace weft::detail
