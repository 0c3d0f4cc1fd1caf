// The epoll driver. Operations are plain non-blocking system calls; only `poll` requests wait.
//
// A descriptor is armed one-shot for each wait, in the set of the core where the wait begins. So a
// descriptor belongs to no core, and readiness cannot be missed.
//
// An event can outlive its waiter, and even the descriptor's number, since a registration lasts as
// long as any duplicate is open. So an event names the arming that it answers, and only the latest
// counts. Dropping the others loses nothing: arming reports what is ready already.
//
// `waiters_lock_` guards the lists. A request is woken by whoever unlinks it.
#include "reactor/src/io/drivers.hpp"
#include "reactor/src/io/system_call.hpp"

#include <weft/core/detail/panic.hpp>
#include <weft/reactor/descriptor.hpp>
#include "reactor/src/loop/cluster.hpp"

#include <fmt/format.h>

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <array>
#include <bit>
#include <cerrno>
#include <deque>
#include <mutex>
#include <span>

namespace weft::detail {
namespace {

class epoll_driver final : public driver {
 public:
  explicit epoll_driver(const config& settings)
      : driver(fibers_move(settings)),
        set_(created(::epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll set")),
        doorbell_(created(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an eventfd")),
        alarm_(created(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "cannot create a timerfd")),
        waiters_lock_(fibers_move(settings)) {
    // Both are edge-triggered, so neither ever has to be read.
    if (control(EPOLL_CTL_ADD, {doorbell_.get(), 0}, EPOLLIN | EPOLLET) != 0 ||
        control(EPOLL_CTL_ADD, {alarm_.get(), 0}, EPOLLIN | EPOLLET) != 0) {
      throw std::system_error(last_os_error(), "cannot add to an epoll set");
    }
  }

  [[nodiscard]] bool takes_files() const noexcept override { return false; }

  bool start(io_request& request) noexcept override {
    if (request.kind == io_kind::poll) return watch(request);
    request.outcome = request.expect_wait ? -EAGAIN : system_call(request);
    return true;
  }

  void cancel(io_request& request) noexcept override {
    const std::lock_guard hold(waiters_lock_);
    fiber_queue none;  // the fiber is the caller, so it is not parked
    if (request.linked()) finish(request, -ECANCELED, none);
  }

  void poll(fiber_queue& woken) noexcept override {
    if (std::exchange(just_slept_, false) || waiting_.load(std::memory_order_relaxed) == 0) return;
    if (const std::unique_lock hold(completion_lock, std::try_to_lock); hold) reap(woken);
  }

  void sleep(time_point until, fiber_queue& woken) noexcept override {
    set_alarm(until);
    collect(-1, woken);
    just_slept_ = true;
  }

  void wake() noexcept override { ::eventfd_write(doorbell_.get(), 1); }

  void reap(fiber_queue& woken) noexcept override { collect(0, woken); }

  [[nodiscard]] bool has_news() const noexcept override { return false; }

 private:
  using waiter_list = intrusive_list<io_request>;

  /// The requests that wait for one direction of a descriptor, either EPOLLIN or EPOLLOUT.
  struct direction {
    [[nodiscard]] bool empty() const noexcept { return observers.empty() && users.empty(); }

    waiter_list observers;
    waiter_list users;  // woken one at a time, or each datagram or client would wake them all
  };

  struct watched {
    [[nodiscard]] unsigned events() const noexcept {
      return (in.empty() ? 0U : EPOLLIN) | (out.empty() ? 0U : EPOLLOUT) |
             (hang_ups.empty() ? 0U : EPOLLRDHUP);
    }

    waiter_list& list_for(const io_request& request) noexcept {
      if (request.events == EPOLLRDHUP) return hang_ups;
      direction& waiters = request.events == EPOLLIN ? in : out;
      return request.uses_readiness ? waiters.users : waiters.observers;
    }

    direction in;
    direction out;
    waiter_list hang_ups;
    std::uint32_t arming = 0;
  };

  /// An event's data.
  struct event_tag {
    int fd;
    std::uint32_t arming;
  };

  int control(int operation, event_tag tag, unsigned events) noexcept {
    epoll_event event{.events = events, .data = {.u64 = std::bit_cast<std::uint64_t>(tag)}};
    return outcome_of(::epoll_ctl(set_.get(), operation, tag.fd, &event));
  }

  /// Arms `fd` for `events` and for whatever its waiters want.
  int arm(int fd, unsigned events) noexcept {
    const auto index = static_cast<std::size_t>(fd);
    if (index < watched_.size()) events |= watched_[index].events();
    const event_tag tag{fd, ++armings_};
    int status = control(EPOLL_CTL_MOD, tag, events | EPOLLONESHOT);
    if (status == -ENOENT) status = control(EPOLL_CTL_ADD, tag, events | EPOLLONESHOT);
    if (status != 0) return status;
    while (watched_.size() <= index) watched_.emplace_back();
    watched_[index].arming = tag.arming;
    return 0;
  }

  bool watch(io_request& request) noexcept {
    const std::lock_guard hold(waiters_lock_);
    if (const int status = arm(request.fd, request.events); status != 0) {
      // epoll refuses regular files, which are always ready.
      request.outcome = status == -EPERM ? static_cast<int>(request.events) : status;
      return true;
    }
    watched_[static_cast<std::size_t>(request.fd)].list_for(request).push_back(request);
    waiting_.store(waiting_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    count_started(request);
    return false;
  }

  void finish(io_request& request, int outcome, fiber_queue& woken) noexcept {
    request.unlink();
    waiting_.store(waiting_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
    count_ended(request);
    request.outcome = outcome;
    request.waiter.wake_into(woken);
  }

  void collect(int timeout, fiber_queue& woken) noexcept {
    const int count = outcome_of(
        ::epoll_wait(set_.get(), events_.data(), static_cast<int>(events_.size()), timeout));
    if (count == 0 || count == -EINTR) return;
    if (count < 0) {
      panic(fmt::format("epoll_wait failed: {}", std::system_category().message(-count)));
    }
    const std::lock_guard hold(waiters_lock_);
    for (const epoll_event& event : std::span(events_).first(static_cast<std::size_t>(count))) {
      const auto [fd, arming] = std::bit_cast<event_tag>(std::uint64_t{event.data.u64});
      if (fd == alarm_.get()) {
        alarm_time_ = never;
      } else if (fd != doorbell_.get() && arming == watched_[static_cast<std::size_t>(fd)].arming) {
        dispatch(fd, event.events, woken);
      }
    }
  }

  void finish_all(waiter_list& waiters, int outcome, fiber_queue& woken) noexcept {
    while (io_request* request = waiters.front()) finish(*request, outcome, woken);
  }

  /// Finishes the observers, and either the first user or all of them.
  void release(direction& waiters, bool all, int outcome, fiber_queue& woken) noexcept {
    finish_all(waiters.observers, outcome, woken);
    while (io_request* request = waiters.users.front()) {
      finish(*request, outcome, woken);
      if (!all) break;  // if there is enough for the next one too, arming again reports that
    }
  }

  void dispatch(int fd, unsigned events, fiber_queue& woken) noexcept {
    watched& waiters = watched_[static_cast<std::size_t>(fd)];
    const bool ended = (events & (EPOLLERR | EPOLLHUP)) != 0;
    if (ended || (events & EPOLLIN) != 0)
      release(waiters.in, ended, static_cast<int>(events), woken);
    if (ended || (events & EPOLLOUT) != 0)
      release(waiters.out, ended, static_cast<int>(events), woken);
    if (ended || (events & EPOLLRDHUP) != 0)
      finish_all(waiters.hang_ups, static_cast<int>(events), woken);
    if (const int status = waiters.events() == 0 ? 0 : arm(fd, 0); status != 0) {
      release(waiters.in, true, status, woken);
      release(waiters.out, true, status, woken);
      finish_all(waiters.hang_ups, status, woken);
    }
  }

  /// The timeout is a timerfd, since epoll_wait counts in milliseconds and old sandboxes deny
  /// epoll_pwait2.
  void set_alarm(time_point when) noexcept {
    if (std::exchange(alarm_time_, when) == when) return;
    itimerspec setting{};  // all zero: off
    if (when != never) setting.it_value = to_timespec(when.time_since_epoch());
    ::timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
  }

  descriptor set_;
  descriptor doorbell_;
  descriptor alarm_;
  bool just_slept_ = false;

  time_point alarm_time_ = never;  // `completion_lock` guards this and `events_`
  std::array<epoll_event, 128> events_{};

  optional_lock waiters_lock_;
  std::deque<watched> watched_;  // by descriptor number
  std::uint32_t armings_ = 0;
  std::atomic<std::size_t> waiting_{0};
};

}  // namespace

std::unique_ptr<driver> make_epoll_driver(const config& settings) {
  return std::make_unique<epoll_driver>(settings);
}

}  // namespace weft::detail
