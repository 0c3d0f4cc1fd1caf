// The io_uring driver.
//
// Who touches what. Only the owner's thread enters the ring or fills the submission queue, and it
// does so inside a `section`. The poke handler runs on that same thread: outside a section it acts
// at once, and inside one it leaves a flag that the section honours when it ends. The completion
// queue belongs to whoever holds `completion_lock`, and is read without liburing's peek and wait
// helpers, which mix reading it with entering the ring.
//
// A request's life. Its `holds` has a bit for its own completion, and one for the completion of a
// cancellation. Whoever clears the last bit wakes the fiber, so neither completion can refer to a
// dead frame, and a cancellation cannot hit a later request at the same address. The writes to
// `holds` in `start` and `enter` release the request to whichever core reaps the completion.
#include "reactor/src/io/drivers.hpp"
#include "reactor/src/io/uring/poke_sender.hpp"
#include "reactor/src/io/uring/ring_setup.hpp"

#include <weft/core/detail/panic.hpp>
#include <weft/reactor/descriptor.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "core/src/support/inbox.hpp"
#include "reactor/src/loop/cluster.hpp"

#include <fmt/core.h>

#include <sys/eventfd.h>
#include <sys/socket.h>
#include <algorithm>
#include <cerrno>
#include <mutex>
#include <optional>

namespace weft::detail {
namespace {

constexpr std::uint8_t held_by_kernel = 1;
constexpr std::uint8_t held_by_cancellation = 2;

// A completion's user data is the request's address, that address plus `cancellation_tag` for the
// request's cancellation, or `doorbell_data` for the read of the eventfd that wakes the core.
constexpr std::uint64_t doorbell_data = 0;
constexpr std::uint64_t cancellation_tag = 1;

/// The buffer for every core's read of its eventfd. Its value is never used. It is static because a
/// ring is torn down asynchronously, with that read still pending.
eventfd_t doorbell_sink;

std::uint64_t data_of(const io_request& request) noexcept {
  return reinterpret_cast<std::uintptr_t>(&request);
}

void prepare(io_uring_sqe& entry, const io_request& request, bool can_poll_first) noexcept {
  const auto size = static_cast<unsigned>(request.size);
  switch (request.kind) {
    case io_kind::poll:
      io_uring_prep_poll_add(&entry, request.fd, request.events);
      break;
    case io_kind::receive:
      io_uring_prep_recv(&entry, request.fd, request.data, request.size, 0);
      if (request.expect_wait && can_poll_first) entry.ioprio |= IORING_RECVSEND_POLL_FIRST;
      break;
    case io_kind::send:
      io_uring_prep_send(&entry, request.fd, request.data, request.size, MSG_NOSIGNAL);
      break;
    case io_kind::accept:
      io_uring_prep_accept(&entry, request.fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      break;
    case io_kind::receive_message:
      io_uring_prep_recvmsg(&entry, request.fd, static_cast<msghdr*>(request.data), 0);
      break;
    case io_kind::send_message:
      io_uring_prep_sendmsg(&entry, request.fd, static_cast<msghdr*>(request.data), MSG_NOSIGNAL);
      break;
    case io_kind::read:
      io_uring_prep_read(&entry, request.fd, request.data, size, request.offset);
      break;
    case io_kind::write:
      io_uring_prep_write(&entry, request.fd, request.data, size, request.offset);
      break;
    case io_kind::sync:
      io_uring_prep_fsync(&entry, request.fd, 0);
      break;
    case io_kind::sync_data:
      io_uring_prep_fsync(&entry, request.fd, IORING_FSYNC_DATASYNC);
      break;
  }
  entry.user_data = data_of(request);
}

class uring_driver final : public driver {
 public:
  explicit uring_driver(const config& settings)
      : driver(fibers_move(settings)),
        doorbell_(created(::eventfd(0, EFD_CLOEXEC), "cannot create an eventfd")) {
    if (uses_pokes(settings)) pokes_.emplace(thread_id(), settings.poke_signal);
    set_up_ring(ring_, settings);
  }

  ~uring_driver() override { io_uring_queue_exit(&ring_); }

  bool start(io_request& request) noexcept override {
    const section inside(*this);
    // IORING_RECVSEND_POLL_FIRST came with Linux 5.19, as did this flag, which thus stands in for
    // it.
    prepare(next_entry(), request, (ring_.flags & IORING_SETUP_TASKRUN_FLAG) != 0);
    count_started(request);
    request.holds.store(held_by_kernel, std::memory_order_release);
    return false;
  }

  void cancel(io_request& request) noexcept override {
    std::uint8_t expected = held_by_kernel;
    if (request.holds.compare_exchange_strong(expected, held_by_kernel | held_by_cancellation,
                                              std::memory_order_acquire)) {
      cancellations_.push(request);
    }
  }

  void poll(fiber_queue& woken) noexcept override {
    if (needs_poke()) {
      const section inside(*this);
      check(enter());
    }
    if (!completions_waiting()) return;
    if (const std::unique_lock hold(completion_lock, std::try_to_lock); hold) reap(woken);
  }

  void sleep(time_point until, fiber_queue& woken) noexcept override {
    const section inside(*this);
    arm_doorbell();
    if (has_submissions()) check(enter());
    if (doorbell_armed_ && !has_submissions() && !completions_waiting()) {
      check(wait_for_completion(until));
    }
    reap(woken);
  }

  void wake() noexcept override { ::eventfd_write(doorbell_.get(), 1); }

  void reap(fiber_queue& woken) noexcept override {
    const unsigned tail = __atomic_load_n(ring_.cq.ktail, __ATOMIC_ACQUIRE);
    unsigned head = __atomic_load_n(ring_.cq.khead, __ATOMIC_RELAXED);
    for (; head != tail; ++head) complete(ring_.cq.cqes[head & ring_.cq.ring_mask], woken);
    __atomic_store_n(ring_.cq.khead, head, __ATOMIC_RELEASE);
  }

  [[nodiscard]] bool may_have_completions() const noexcept override {
    return completions_waiting();
  }

  [[nodiscard]] bool needs_poke() const noexcept override {
    const unsigned flags = __atomic_load_n(ring_.sq.kflags, __ATOMIC_RELAXED);
    return (flags & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW)) != 0 || has_submissions();
  }

  poke_outcome poke(function_ref<bool()> still_stuck) noexcept override {
    return pokes_ ? pokes_->poke(still_stuck) : poke_outcome::not_sent;
  }

  void poke_later() noexcept override {
    if (pokes_) pokes_->poke_later();
  }

  void poked() noexcept override {
    if (in_section_.load(std::memory_order_relaxed)) {
      poke_deferred_.store(true, std::memory_order_relaxed);
      return;
    }
    set_in_section(true);
    poke_deferred_.store(false, std::memory_order_relaxed);
    // The kernel runs a limited batch of deferred work on each entry. An error would come again in
    // the loop, where it is safe to report.
    constexpr int most_entries = 16;
    for (int entries = 0; entries < most_entries && needs_poke() && enter() >= 0; ++entries) {
    }
    set_in_section(false);
  }

 private:
  class section {
   public:
    explicit section(uring_driver& owner) noexcept : owner_(owner) { owner_.set_in_section(true); }
    section(const section&) = delete;
    section& operator=(const section&) = delete;
    ~section() {
      owner_.set_in_section(false);
      if (owner_.poke_deferred_.load(std::memory_order_relaxed)) owner_.poked();
    }

   private:
    uring_driver& owner_;
  };

  void set_in_section(bool inside) noexcept {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    in_section_.store(inside, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  [[nodiscard]] bool has_submissions() const noexcept {
    return unsubmitted_.load(std::memory_order_relaxed) || !cancellations_.empty();
  }

  [[nodiscard]] bool completions_waiting() const noexcept {
    return __atomic_load_n(ring_.cq.ktail, __ATOMIC_RELAXED) !=
           __atomic_load_n(ring_.cq.khead, __ATOMIC_RELAXED);
  }

  /// Null if the queue is full.
  io_uring_sqe* try_entry() noexcept {
    unsubmitted_.store(true, std::memory_order_relaxed);
    return io_uring_get_sqe(&ring_);
  }

  io_uring_sqe& next_entry() noexcept {
    for (;;) {
      if (io_uring_sqe* entry = try_entry()) return *entry;
      check(submit());
      // The kernel may refuse more until its completions have been taken.
      fiber_queue woken;
      completion_lock.lock();
      reap(woken);
      completion_lock.unlock();
      make_ready(woken);
    }
  }

  /// Submits, and makes deferred completions visible.
  int submit() noexcept {
    const int status = io_uring_submit_and_get_events(&ring_);
    unsubmitted_.store(io_uring_sq_ready(&ring_) != 0, std::memory_order_relaxed);
    return status;
  }

  /// `submit`, with the cancellations that have been asked for. Safe in a signal handler.
  int enter() noexcept {
    auto requests = cancellations_.take_all();
    while (io_request* request = requests.pop_front()) {
      io_uring_sqe* entry = try_entry();
      if (entry == nullptr && submit() > 0) entry = try_entry();
      if (entry == nullptr) {
        cancellations_.push(*request);
        continue;
      }
      io_uring_prep_cancel64(entry, data_of(*request), 0);
      entry->user_data = data_of(*request) | cancellation_tag;
      request->holds.fetch_add(0, std::memory_order_release);
    }
    return submit();
  }

  static void check(int status) noexcept {
    if (status >= 0 || status == -EINTR || status == -ETIME || status == -EAGAIN ||
        status == -ENOMEM || status == -EBUSY) {
      return;
    }
    panic(fmt::format("io_uring_enter failed: {}", std::system_category().message(-status)));
  }

  void arm_doorbell() noexcept {
    io_uring_sqe* entry = doorbell_armed_ ? nullptr : try_entry();
    if (entry == nullptr) return;
    io_uring_prep_read(entry, doorbell_.get(), &doorbell_sink, sizeof doorbell_sink, 0);
    entry->user_data = doorbell_data;
    doorbell_armed_ = true;
  }

  int wait_for_completion(time_point until) noexcept {
    __kernel_timespec timeout{};
    io_uring_getevents_arg argument{};
    if (until != never) {
      // The timeout is bounded, because the kernel adds it to the time without checking for
      // overflow.
      const duration left = std::clamp<duration>(until - now(), {}, std::chrono::days(1));
      timeout = to_timespec<__kernel_timespec>(left);
      argument.ts = reinterpret_cast<std::uintptr_t>(&timeout);
    }
    const unsigned flags = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG |
                           ((ring_.features & feature_no_iowait) != 0 ? enter_no_iowait : 0);
    return io_uring_enter2(static_cast<unsigned>(ring_.ring_fd), 0, 1, flags,
                           reinterpret_cast<sigset_t*>(&argument), sizeof argument);
  }

  void complete(const io_uring_cqe& completion, fiber_queue& woken) noexcept {
    if (completion.user_data == doorbell_data) {
      doorbell_armed_ = false;
      return;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto& request = *reinterpret_cast<io_request*>(completion.user_data & ~cancellation_tag);
    const bool own = (completion.user_data & cancellation_tag) == 0;
    static_cast<void>(request.holds.load(std::memory_order_acquire));
    if (own) request.outcome = completion.res;
    const std::uint8_t hold = own ? held_by_kernel : held_by_cancellation;
    if (request.holds.fetch_sub(hold, std::memory_order_acq_rel) == hold) {
      count_ended(request);
      request.waiter.wake_into(woken);
    }
  }

  io_uring ring_{};
  descriptor doorbell_;
  bool doorbell_armed_ = false;  // under `completion_lock`
  std::atomic<bool> in_section_{false};
  std::atomic<bool> poke_deferred_{false};
  std::atomic<bool> unsubmitted_{false};  // for thieves, a hint
  inbox<io_request> cancellations_;
  std::optional<poke_sender> pokes_;
};

}  // namespace

std::unique_ptr<driver> make_uring_driver(const config& settings) {
  return std::make_unique<uring_driver>(settings);
}

}  // namespace weft::detail
