// Fibers whose results are taken in the order in which they finish.
#pragma once

#include <weft/core/detail/nursery.hpp>
#include <weft/core/detail/outcome.hpp>
#include <weft/core/detail/waiter_list.hpp>
#include <weft/core/result.hpp>
#include <weft/core/spawn_options.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <utility>

namespace weft {

/// Only the fiber that made the set may use it. The set's fibers inherit the deadline and
/// cancellation that were in force when the set was made. Destroying the set cancels the fibers
/// that remain and waits for them.
template <class T = void>
class task_set {
 public:
  task_set() : task_set(fiber_limit()) {}
  explicit task_set(fiber_limit limit)
      : members_(detail::nursery::kind::inheriting, "making or destroying a task_set",
                 limit.most_fibers) {}
  task_set(const task_set&) = delete;
  task_set& operator=(const task_set&) = delete;
  ~task_set() {
    cancel();
    members_.wait_for_members();
    while (const entry* untaken = finished_.pop_front()) delete untaken;
  }

  /// It suspends only if the set has a `fiber_limit`. It then throws `std::system_error`, and
  /// starts nothing, if the caller is cancelled or its deadline passes.
  template <std::invocable F>
  void spawn(const spawn_options& options, F&& body) {
    members_.spawn(options, [this, place = std::make_unique<entry>(),
                             work = std::optional(std::forward<F>(body))]() mutable {
      place->outcome.capture(*work);
      work.reset();
      detail::wake_guard held(lock_);
      finished_.push_back(*place.release());
      takers_.grant_all(held);
    });
    ++size_;
  }

  template <std::invocable F>
  void spawn(F&& body) {
    spawn(spawn_options{}, std::forward<F>(body));
  }

  /// Waits for a fiber to finish, and returns its value or throws its exception. Fails with
  /// `errc::closed` if the set is empty. A call that is cancelled or times out has taken no result.
  result<T> next() {
    if (size_ == 0) return errc::closed;
    if (const auto allowed = detail::begin_operation("task_set::next()"); !allowed) {
      return allowed.error();
    }
    std::unique_ptr<entry> first;
    while (!first) {
      detail::wake_guard held(lock_);
      first.reset(finished_.pop_front());
      detail::waiter self;
      if (const auto woken = first ? result<void>() : takers_.wait(self, held); !woken) {
        return woken.error();
      }
    }
    --size_;
    return detail::as_result(first->outcome);
  }

  /// Cancels the set's fibers, present and future. Their results can still be taken.
  void cancel() noexcept { members_.raise(detail::stop_level::cancel); }

  /// How many results are still to be taken.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  struct entry : detail::pooled {
    detail::outcome<T> outcome;
    entry* next = nullptr;
  };

  std::size_t size_ = 0;
  detail::spin_lock lock_;  // guards `finished_` and `takers_`
  detail::intrusive_queue<entry> finished_;
  detail::waiter_list takers_;
  detail::nursery members_;
};

}  // namespace weft
