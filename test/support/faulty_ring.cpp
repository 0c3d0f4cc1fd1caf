// The io_uring driver's calls into liburing, under the control of `io_fault` and `old_kernel`.
//
// A request is made to fail by turning its entry into a message from the ring to itself, which
// needs Linux 5.18. The error then comes through the real completion queue, where a thief may be
// the one to find it.
#include "faulty_ring.hpp"

#include "io_fault.hpp"
#include "replaced.hpp"

#include <liburing.h>

#include <algorithm>
#include <optional>

namespace weft::test {
namespace {

const auto real_init = REPLACED(io_uring_queue_init_params);
const auto real_submit = REPLACED(io_uring_submit_and_get_events);
const auto real_enter = REPLACED(io_uring_enter2);

std::atomic<linux_version> pretended{linux_version::v6_1};
std::atomic<linux_version> last_granted{linux_version::v5_10};
thread_local io_uring* ring_of_thread = nullptr;

class sighting_count {
 public:
  void add_if(bool seen) noexcept { count_.fetch_add(seen ? 1 : 0, std::memory_order_relaxed); }
  unsigned take() noexcept { return count_.exchange(0); }

 private:
  std::atomic<unsigned> count_{0};
};

sighting_count full_queues;
sighting_count overflows;
sighting_count ring_waits;
sighting_count iowaits;

linux_version first_to_know(unsigned flags) noexcept {
  if ((flags & (IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_SINGLE_ISSUER)) != 0) {
    return linux_version::v6_1;
  }
  if ((flags & (IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG)) != 0) {
    return linux_version::v5_19;
  }
  return (flags & IORING_SETUP_SUBMIT_ALL) != 0 ? linux_version::v5_18 : linux_version::v5_11;
}

std::optional<io_step> step_of(const io_uring_sqe& entry) noexcept {
  switch (entry.opcode) {
    case IORING_OP_RECV:
    case IORING_OP_RECVMSG:
      return io_step::receive;
    case IORING_OP_SEND:
    case IORING_OP_SENDMSG:
      return io_step::send;
    case IORING_OP_ACCEPT:
      return io_step::accept;
    case IORING_OP_READ:  // without data it is the doorbell's
      return entry.user_data != 0 ? std::optional(io_step::read) : std::nullopt;
    case IORING_OP_WRITE:
      return io_step::write;
    case IORING_OP_FSYNC:
      return io_step::sync;
    case IORING_OP_POLL_ADD:
      return io_step::watch;
    default:
      return std::nullopt;
  }
}

/// It reads a fiber's message header in the kernel's place. The request's completion orders that
/// read before the fiber goes on, but ThreadSanitizer cannot see through the kernel.
__attribute__((no_sanitize("thread"))) void cut_entry_short(io_uring_sqe& entry) noexcept {
  if (entry.opcode == IORING_OP_SENDMSG) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const iovec& first = *reinterpret_cast<const msghdr*>(entry.addr)->msg_iov;
    io_uring_prep_send(&entry, entry.fd, first.iov_base, first.iov_len, MSG_NOSIGNAL);
  }
  entry.len = static_cast<unsigned>(io_fault::shortened(entry.len));
}

void tamper_with(io_uring_sqe& entry, int ring_fd) noexcept {
  const auto step = step_of(entry);
  const int error = step ? io_fault::strike(*step) : 0;
  if (error == io_fault::cut_short) {
    cut_entry_short(entry);
  } else if (error != 0) {
    const int outcome = error == io_fault::no_worker ? -ECANCELED : -error;
    io_uring_prep_msg_ring(&entry, ring_fd, static_cast<unsigned>(outcome), entry.user_data, 0);
    entry.flags = IOSQE_CQE_SKIP_SUCCESS;
  }
}

int submit_faultily(io_uring& ring) noexcept {
  io_uring_sq& queue = ring.sq;
  full_queues.add_if(io_uring_sq_space_left(&ring) == 0);
  overflows.add_if(io_uring_cq_has_overflow(&ring));
  const int error = io_fault::strike(io_step::submit);
  if (error > 0) return -error;

  const unsigned tail = queue.sqe_tail;
  if (error == io_fault::cut_short && tail != queue.sqe_head) queue.sqe_tail = queue.sqe_head + 1;
  for (unsigned index = queue.sqe_head; index != queue.sqe_tail; ++index) {
    tamper_with(queue.sqes[index & queue.ring_mask], ring.ring_fd);
  }
  const int status = real_submit(&ring);
  queue.sqe_tail = tail;
  return status;
}

int make_old_ring(unsigned entries, io_uring& ring, io_uring_params& parameters) noexcept {
  const linux_version needed = first_to_know(parameters.flags);
  if (needed < std::min(pretended.load(), linux_version::v5_11)) return -EINVAL;
  if (const int status = real_init(entries, &ring, &parameters); status != 0) return status;
  if (pretended == linux_version::v5_10) ring.features &= ~IORING_FEAT_EXT_ARG;
  last_granted = needed;
  ring_of_thread = &ring;
  return 0;
}

void note_wait(unsigned flags) noexcept {
  constexpr unsigned offers_no_iowait = 1U << 17;
  constexpr unsigned asks_for_no_iowait = 1U << 7;
  ring_waits.add_if(true);
  iowaits.add_if((ring_of_thread->features & offers_no_iowait) != 0 &&
                 (flags & asks_for_no_iowait) == 0);
}

/// liburing has changed this parameter's type.
template <class Argument>
Argument argument_of(int (*enter)(unsigned, unsigned, unsigned, unsigned, Argument, std::size_t));
using enter_argument = decltype(argument_of(io_uring_enter2));

}  // namespace

old_kernel::old_kernel(linux_version version) noexcept {
  pretended = version;
}

old_kernel::~old_kernel() {
  pretended = linux_version::v6_1;
}

ring_sightings take_ring_sightings() noexcept {
  return {last_granted, full_queues.take(), overflows.take(), ring_waits.take(), iowaits.take()};
}

unsigned most_ring_workers() noexcept {
  std::array<unsigned, 2> limits{};  // zeros change nothing
  io_uring_register_iowq_max_workers(ring_of_thread, limits.data());
  return limits[0];
}

}  // namespace weft::test

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int io_uring_queue_init_params(
    unsigned entries, io_uring* ring,
    io_uring_params* parameters) noexcept(noexcept(io_uring_submit(ring))) {
  return weft::test::make_old_ring(entries, *ring, *parameters);
}

int io_uring_submit_and_get_events(io_uring* ring) noexcept(noexcept(io_uring_submit(ring))) {
  return weft::test::submit_faultily(*ring);
}

int io_uring_enter2(unsigned fd, unsigned to_submit, unsigned to_complete, unsigned flags,
                    weft::test::enter_argument argument,
                    std::size_t size) noexcept(noexcept(io_uring_submit(nullptr))) {
  weft::test::note_wait(flags);
  const int error = weft::test::io_fault::strike(weft::test::io_step::wait);
  return error > 0 ? -error
                   : weft::test::real_enter(fd, to_submit, to_complete, flags, argument, size);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
