// Dividing the cores' time among kinds of work.
#pragma once

#include <weft/core/detail/group_index.hpp>
#include <weft/core/time.hpp>

#include <cstddef>
#include <string_view>
#include <utility>

namespace weft {

inline constexpr unsigned most_shares = 10'000;

struct group_options {
  /// From 1 to `most_shares`. Busy groups divide a core in proportion to these.
  unsigned shares = 100;
  /// How many of the group's reads, writes and syncs may be under way at once. 0 means any number.
  std::size_t most_file_operations = 0;
};

/// Names one of a runtime's groups, and is cheap to copy. Every fiber is in one group. The members
/// may be called on any core of that runtime, and never suspend.
class scheduling_group {
 public:
  /// Gives the group of that name, and makes it if there is none. It lasts until the runtime stops.
  /// Throws `std::invalid_argument` for a bad name, and past 14 groups.
  explicit scheduling_group(std::string_view name);

  /// The same, and it sets the group's options.
  scheduling_group(std::string_view name, const group_options& options);

  constexpr explicit scheduling_group(detail::group_index index) noexcept : index_(index) {}

  [[nodiscard]] std::string_view name() const;

  /// The background group has no shares: it gives 0, and setting them throws.
  [[nodiscard]] unsigned shares() const;
  void set_shares(unsigned shares) const;

  void set_most_file_operations(std::size_t most) const;

  /// The time that all cores together have spent on the group's fibers and their calls.
  [[nodiscard]] duration busy_time() const;

  [[nodiscard]] constexpr detail::group_index index() const noexcept { return index_; }
  bool operator==(const scheduling_group& other) const noexcept = default;

 private:
  detail::group_index index_;
};

/// It has 100 shares at first.
inline constexpr scheduling_group default_group{detail::default_index};

/// It gets the time that no other group wants, and at least 2% of each core.
inline constexpr scheduling_group background_group{detail::background_index};

/// The group of the calling fiber, or in shard context that of the fiber whose call it is.
scheduling_group this_group() noexcept;

namespace detail {

/// Keeps the running fiber in another group until the end of a block.
class group_override {
 public:
  explicit group_override(scheduling_group group);
  group_override(const group_override&) = delete;
  group_override& operator=(const group_override&) = delete;
  ~group_override();

 private:
  group_index outer_;
};

}  // namespace detail

/// Runs `body` on this fiber as a member of `group`. If that is a change, the fiber yields before
/// and after it.
template <class F>
decltype(auto) with_group(scheduling_group group, F&& body) {
  const detail::group_override inside(group);
  return std::forward<F>(body)();
}

}  // namespace weft
