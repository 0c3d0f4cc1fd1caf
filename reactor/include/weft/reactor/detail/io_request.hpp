// One operation for a driver. It lives on the stack of the fiber that waits for it.
#pragma once

#include <weft/core/detail/cancel_node.hpp>
#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/intrusive_list.hpp>
#include <weft/core/result.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

enum class io_kind : std::uint8_t {
  poll,             ///< Waits for `events`.
  receive,          ///< Into `data`.
  send,             ///< From `data`.
  accept,           ///< Gives a non-blocking, close-on-exec descriptor.
  receive_message,  ///< `data` is a `msghdr`.
  send_message,
  // The kinds from here on are file operations.
  read,  ///< Into `data`, from `offset`.
  write,
  sync,
  sync_data,
};

struct io_request : list_link {
  explicit io_request(io_kind what, int descriptor = -1) noexcept : kind(what), fd(descriptor) {}

  io_kind kind;
  bool expect_wait = false;  ///< A hint: trying at once would most likely fail.
  /// Set on a poll whose fiber will consume the input or the buffer space, so that waking one such
  /// fiber is enough.
  bool uses_readiness = false;
  int fd;
  /// What the operation needs in order to go on: POLLIN or POLLOUT, or for a poll also POLLRDHUP.
  unsigned events = 0;
  void* data = nullptr;
  std::size_t size = 0;
  std::uint64_t offset = 0;

  // The fields from here on belong to `perform` and the drivers.
  int outcome = 0;  ///< As from the system call, with an error as a negative errno.
  bool movable = false;
  bool found_no_thread = false;  ///< It failed without having run, since no thread could start.
  std::atomic<std::uint8_t> holds{0};
  ticket waiter;
  io_request* next = nullptr;
};

/// Runs `request` on the driver of the caller's core, and returns its count or descriptor. It
/// returns only when the kernel is done with the request. After a cancellation or a timeout it
/// still reports success if the request had succeeded by then, or can succeed without waiting. If
/// `abandoned` is not null, that flag being set counts as a cancellation.
result<std::size_t> perform(io_request& request, stop_level stops_at = stop_level::cancel,
                            const std::atomic<bool>* abandoned = nullptr) noexcept;

}  // namespace weft::detail
