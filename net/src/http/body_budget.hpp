// The memory that one server's clients may take, all together, with bodies that are held whole.
//
// A body's first bytes are free, so a short one never touches the budget. Half of the total is
// `growing_room`. A body takes that in steps as it arrives, never waits for it, and may keep it for
// as long as it likes.
//
// If that has run out, the body waits for `quick_room`, and takes all that it may need in one step.
// So no two bodies wait for each other's room. One that is still arriving half a second later must
// move back. If it cannot, and another client waits, it is given up. Slow clients thus cannot keep
// that half from quick ones.
#pragma once

#include <weft/core/semaphore.hpp>
#include <weft/net/http/limits.hpp>

#include <atomic>

namespace weft::http::detail {

inline constexpr std::size_t free_body_bytes = std::size_t{16} << 10;

inline constexpr const char* no_room_for_body = "the server has no room for this body now";

struct body_budget {
  explicit body_budget(const limits& bounds) noexcept;

  /// For connections that belong to no server: the one that all with the same total share.
  static body_budget& shared_for(const limits& bounds);

  const std::size_t total;
  semaphore growing_room{total / 2};
  semaphore quick_room{total - total / 2};
  std::atomic<std::size_t> waiting{0};  // It orders nothing.
};

/// One body's part of a budget. One fiber at a time may use it.
class body_share {
 public:
  /// A null `budget` stands for `body_budget::shared_for(bounds)`.
  body_share(body_budget* budget, const limits& bounds) noexcept
      : budget_(budget), bounds_(bounds) {}
  body_share(const body_share&) = delete;
  body_share& operator=(const body_share&) = delete;
  ~body_share() { release(); }

  [[nodiscard]] bool is_held() const noexcept { return size_ > free_body_bytes; }

  /// The body is about to have `size` bytes, of at most `most`. It may wait up to five seconds for
  /// room, and fails with `no_buffer_space` after that.
  result<void> grow_to(std::size_t size, std::size_t most);

  /// While the body arrives, `may_go_on` must be asked at this time.
  [[nodiscard]] time_point next_look() const noexcept { return next_look_; }
  [[nodiscard]] bool may_go_on() noexcept;

  void note_arrival() noexcept;

  /// How long a write may wait for the client while the body is held: `usual`, or less.
  [[nodiscard]] duration patience(duration usual) noexcept;

  void release() noexcept;

 private:
  body_budget& budget();
  bool take_growing_room(std::size_t size) noexcept;
  bool leave_quick_room() noexcept;

  body_budget* budget_;
  const limits& bounds_;
  std::size_t size_ = 0;
  std::size_t growing_ = 0;
  std::size_t quick_ = 0;
  time_point next_look_ = never;
};

}  // namespace weft::http::detail
