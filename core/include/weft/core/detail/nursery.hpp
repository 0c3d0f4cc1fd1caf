// Fibers without handles that are stopped and awaited together.
//
// `pending_` counts the members, plus one for the owner while it is not joining. The owner writes
// `owner_` and then subtracts its own count. Whoever takes the count to zero is the last to touch
// the nursery, and wakes the owner unless it is the owner. The decrements are acquire-release,
// which hands `owner_` to the last member, and every member's writes to the owner.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/launch.hpp>
#include <weft/core/detail/occupancy.hpp>

#include <atomic>
#include <cstddef>
#include <exception>
#include <string_view>
#include <utility>

namespace weft::detail {

class nursery {
 public:
  enum class kind : std::uint8_t {
    inheriting,  ///< Members get the creator's cancellation and deadline.
    enclosing,   ///< Like `inheriting`, and the creator will obey the nursery's node too.
    shielded,    ///< Members get neither its cancellation nor its deadline.
  };

  /// `operation` names the user's call in messages and fiber dumps. With `most_members`, a spawn
  /// waits until there are fewer.
  nursery(kind inheritance, const char* operation, std::size_t most_members = 0);
  nursery(const nursery&) = delete;
  nursery& operator=(const nursery&) = delete;

  /// Cancels and awaits any members.
  ~nursery();

  /// May be called by the owner, by members, and by fibers that the owner awaits before it joins.
  template <class F>
  void spawn(const spawn_options& options, F&& body) {
    launch(make_fiber<void>(std::forward<F>(body)), options);
  }

  void raise(stop_level level) noexcept { node_.raise(level); }

  /// Cancels the members. A member that ends by throwing that cancellation does not count as
  /// failed.
  void dismiss() noexcept;

  /// Whether `error` is only the cancellation that `dismiss` made.
  [[nodiscard]] bool excuses(const std::exception_ptr& error) const noexcept;

  /// The first failure cancels the members and is kept for `join`. A later one is reported.
  void fail(std::exception_ptr error, std::string_view source) noexcept;

  [[nodiscard]] cancel_node& node() const noexcept { return node_; }

  /// Waits until there is no member.
  void wait_for_members() noexcept {
    wait_for_members(never, [] {});
  }

  /// Waits until there is no member, and calls `hurry` if some remain at `when`. Returns whether it
  /// called `hurry`.
  bool wait_for_members(time_point when, function_ref<void()> hurry) noexcept;

  /// Waits until there is no member, then throws the first failure, if any.
  void join();

  /// Each member calls this as it finishes. It must not touch the nursery afterwards.
  void leave(fiber_record& member) noexcept;

 private:
  void launch(new_fiber fiber, const spawn_options& options);
  void prepare_within_limit(fiber_record& fiber, const spawn_options& options);

  const char* operation_;
  cancel_node& node_;
  time_point deadline_;
  bool shielded_;
  occupancy places_;
  ticket owner_;
  std::atomic<std::size_t> pending_{1};
  std::atomic<bool> failed_{false};  // whoever sets it writes `failure_`
  // The `raise` that follows the store publishes this flag to the members that it cancels.
  std::atomic<bool> dismissed_{false};
  std::exception_ptr failure_;
};

}  // namespace weft::detail
