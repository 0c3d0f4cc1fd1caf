// The cases of a `select`. waiter_list.hpp has the protocol.
#pragma once

#include <weft/core/channel.hpp>
#include <weft/core/detail/waiter_list.hpp>
#include <weft/core/event.hpp>
#include <weft/core/result.hpp>
#include <weft/core/time.hpp>

#include <mutex>
#include <optional>
#include <span>

namespace weft::detail {

class select_case {
 public:
  select_case() noexcept = default;
  select_case(const select_case&) = delete;
  select_case& operator=(const select_case&) = delete;
  virtual ~select_case() = default;

  /// Does the operation if it needs no waiting, and returns whether the case has happened.
  virtual bool attempt() = 0;

  /// Joins the waiters. False, without joining, if `attempt` is worth another try.
  virtual bool enlist(ticket /*contested*/) noexcept { return true; }

  /// Leaves the waiters. True if a waker has done the operation meanwhile.
  virtual bool withdraw() noexcept { return false; }

  /// The time at which the case happens without a waker, or `never`.
  [[nodiscard]] virtual time_point due() const noexcept { return never; }

  /// The lowest level of a stop after which the case should be attempted again.
  [[nodiscard]] virtual stop_level wakes_at() const noexcept { return stop_level::cancel; }
};

/// Waits until exactly one case has happened, and returns its index. If it fails, none has.
result<std::size_t> choose(std::span<select_case* const> cases);

/// A case that waits in a `waiter_list`.
class listed_case : public select_case {
 public:
  bool withdraw() noexcept override {
    const std::lock_guard held(lock_);
    if (waiter_.linked()) waiter_.unlink();
    return waiter_.served;
  }

  bool enlist(ticket contested) noexcept override {
    const std::lock_guard held(lock_);
    if (!would_wait(contested.fiber)) return false;
    list_.enlist(waiter_, contested);
    return true;
  }

 protected:
  listed_case(spin_lock& lock, waiter_list& list) noexcept : lock_(lock), list_(list) {}

  /// Called with the lock held.
  [[nodiscard]] virtual bool would_wait(const fiber_record* self) const noexcept = 0;

  waiter waiter_;

 private:
  spin_lock& lock_;
  waiter_list& list_;
};

/// A case that receives from a `receiver` or a `subscription`.
template <class Source>
class receive_case : public listed_case {
  using value = typename Source::value_type;

 public:
  explicit receive_case(Source& source) noexcept
      : listed_case(source.state().lock, source.state().receivers), source_(source) {
    waiter_.item = &item_;
  }

  bool attempt() override {
    result<value> received = source_.try_receive();
    failure_ = received.error();
    if (received) item_.emplace(std::move(*received));
    return failure_ != std::errc::operation_would_block;
  }

  decltype(auto) finish(auto& handler) {
    return handler(item_ ? result<value>(std::in_place, std::move(*item_))
                         : result<value>(failure_));
  }

 private:
  [[nodiscard]] bool would_wait(const fiber_record* self) const noexcept override {
    return source_.would_wait(self);
  }

  Source& source_;
  std::optional<value> item_;
  std::error_code failure_;
};

template <class T>
class send_case : public listed_case {
 public:
  send_case(const sender<T>& target, T& item) noexcept
      : listed_case(target.state_->lock, target.state_->senders),
        state_(*target.state_),
        item_(item) {
    waiter_.item = std::addressof(item);
  }

  bool attempt() override {
    outcome_ = state_.send(item_, false);
    return outcome_.error() != std::errc::operation_would_block;
  }

  decltype(auto) finish(auto& handler) {
    return handler(waiter_.served ? result<void>() : outcome_);
  }

 private:
  [[nodiscard]] bool would_wait(const fiber_record* self) const noexcept override {
    return state_.offer_would_wait(self);
  }

  channel_state<T>& state_;
  T& item_;
  result<void> outcome_;
};

class event_case : public listed_case {
 public:
  explicit event_case(event& flag) noexcept : listed_case(flag.lock_, flag.waiters_), flag_(flag) {}

  bool attempt() override { return flag_.is_set(); }
  bool withdraw() noexcept override { return listed_case::withdraw() || waiter_.granted; }
  decltype(auto) finish(auto& handler) { return handler(); }

 private:
  [[nodiscard]] bool would_wait(const fiber_record* /*self*/) const noexcept override {
    return !flag_.set_;
  }

  event& flag_;
};

class time_case : public select_case {
 public:
  /// With `last_resort`, the case happens only after a wait in which no other case happened.
  time_case(time_point when, bool last_resort) noexcept : when_(when), last_resort_(last_resort) {}

  bool attempt() override { return !last_resort_ && now() >= when_; }
  [[nodiscard]] time_point due() const noexcept override { return when_; }
  decltype(auto) finish(auto& handler) { return handler(); }

 private:
  time_point when_;
  bool last_resort_;
};

class drain_case : public select_case {
 public:
  bool attempt() override { return running_fiber("select()").obeys->level() >= stop_level::drain; }
  [[nodiscard]] stop_level wakes_at() const noexcept override { return stop_level::drain; }
  decltype(auto) finish(auto& handler) { return handler(); }
};

template <class Case, class Handler>
class [[nodiscard]] handled_case final : public Case {
 public:
  template <class... Args>
  explicit handled_case(Handler handler, Args&&... args)
      : Case(std::forward<Args>(args)...), handler_(std::move(handler)) {}

  auto run() { return this->finish(handler_); }

 private:
  Handler handler_;
};

}  // namespace weft::detail
