// A fiber's record. It shares one pooled, reference-counted block with the fiber's closure and
// result.
//
// `state` and `node` may be used from any thread, and a census reads the `relaxed` fields, `name`
// and `declared_mobile`. Every other field belongs to whoever holds the fiber: the fiber while it
// runs, a queue while it is ready, and a waker from the moment that it has cleared the parked flag.
// After the fiber has finished, the result belongs to its handle.
#pragma once

#include <weft/core/detail/cancel_node.hpp>
#include <weft/core/detail/fiber_state.hpp>
#include <weft/core/detail/group_index.hpp>
#include <weft/core/detail/intrusive_queue.hpp>
#include <weft/core/detail/outcome.hpp>
#include <weft/core/detail/pooled.hpp>
#include <weft/core/detail/relaxed.hpp>
#include <weft/core/time.hpp>

#include <array>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail {

class lock_holder;
class nursery;
class scheduler;
struct stack;

using fiber_queue = intrusive_queue<fiber_record>;

/// The right to end one wait of one fiber. The holder must know that the record is alive: either
/// the fiber cannot leave the wait without this wake, or it takes a lock that the holder has.
struct ticket {
  fiber_record* fiber = nullptr;
  std::uint64_t generation = 0;

  /// Ends the wait and schedules the fiber. False if the wait was over already.
  bool wake() const noexcept;

  /// Like `wake`, but adds a fiber that needs scheduling to `woken`, for the caller to schedule.
  bool wake_into(fiber_queue& woken) const noexcept;
};

/// One `fiber_local`'s value for one fiber.
struct local_value : pooled {
  virtual ~local_value() = default;

  std::uint64_t key = 0;
  local_value* next = nullptr;
};

class fiber_record : public pooled {
 public:
  fiber_record() noexcept = default;
  fiber_record(const fiber_record&) = delete;
  fiber_record& operator=(const fiber_record&) = delete;

  /// Reports an exception that nobody took.
  virtual ~fiber_record();

  /// Runs the closure and publishes the result. After that, only the fiber's last switch remains.
  /// The record may have been freed when this returns.
  void run_to_end() noexcept;

  void release() noexcept {
    if (state.release()) delete this;
  }

  /// For diagnostics: `fiber "name"`, or `an unnamed fiber`.
  [[nodiscard]] std::string label() const { return label_for(name.data()); }
  static std::string label_for(std::string_view name);

  fiber_state state;
  fiber_record* next = nullptr;  ///< The link of the one queue that the fiber is in.
  relaxed<scheduler*> home;      ///< The core on which a wake schedules the fiber.
  stack* memory = nullptr;       ///< Its stack: only reserved until `started`, then in use.
  bool started = false;
  bool declared_mobile = false;  ///< A mobile fiber may not use core-local state.
  bool movable = false;          ///< Whether it may change cores now. False inside `stay_on_core`.
  bool held_in_place = false;
  bool unconstrained = false;
  bool handed_over = false;  ///< Its wait has been ended by `hand_over`.
  /// A foreign pointer of its own core was dropped for it, and waits in that core's mailbox.
  relaxed<bool> dropped_at_home;
  group_index group = default_index;
  relaxed<time_point> since;  ///< Roughly when the fiber last began to wait, or joined a run queue.
  relaxed<const char*> waits_in{""};
  time_point deadline = never;
  /// The innermost cancel node in force: the fiber's own, a shield's or a scope's.
  cancel_node* obeys = &node;
  cancel_node node{*this};
  fiber_record* joiner = nullptr;
  nursery* member_of = nullptr;
  /// The innermost nursery with a limit that it or an ancestor is in. It may only be compared.
  const nursery* limited_by = nullptr;
  lock_holder* holder = nullptr;  ///< It is made when the fiber first locks in the background.
  local_value* locals = nullptr;
  std::exception_ptr exception;
  std::array<char, 24> name{};

 private:
  /// Calls the closure, keeps what it returned or threw, and destroys it.
  virtual void invoke() noexcept = 0;
};

template <class T>
class fiber_with_result : public fiber_record {
 public:
  T take_result() {
    if (exception) std::rethrow_exception(std::exchange(exception, nullptr));
    return value.take();
  }

  [[no_unique_address]] value_slot<T> value;
};

template <class T, class F>
class fiber_with_closure final : public fiber_with_result<T> {
 public:
  template <class G>
  fiber_with_closure(std::in_place_t tag, G&& closure) : closure_(tag, std::forward<G>(closure)) {}

 private:
  void invoke() noexcept override {
    try {
      this->value.fill(*closure_);  // NOLINT(bugprone-unchecked-optional-access): runs once
    } catch (...) {
      this->exception = std::current_exception();
    }
    closure_.reset();
  }

  std::optional<F> closure_;
};

/// Makes a fiber's record, ready to be launched. If `T` is void, the closure's value is dropped.
template <class T, class F>
std::unique_ptr<fiber_with_result<T>> make_fiber(F&& closure) {
  return std::make_unique<fiber_with_closure<T, std::decay_t<F>>>(std::in_place,
                                                                  std::forward<F>(closure));
}

struct release_record {
  void operator()(fiber_record* fiber) const noexcept { fiber->release(); }
};

using record_reference = std::unique_ptr<fiber_record, release_record>;

}  // namespace weft::detail
