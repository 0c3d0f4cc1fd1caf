// What faulty_ring.cpp can do besides `io_fault`, and what it has seen of this process's rings.
#pragma once

#include <cstdint>

namespace weft::test {

/// Newest first, named for the version that brought each rung of the ladder of ring flags.
enum class linux_version : std::uint8_t { v6_1, v5_19, v5_18, v5_11, v5_10 };

/// While one lives, new rings are refused the flags and features that came after that version.
class old_kernel {
 public:
  explicit old_kernel(linux_version version) noexcept;
  old_kernel(const old_kernel&) = delete;
  old_kernel& operator=(const old_kernel&) = delete;
  ~old_kernel();
};

struct ring_sightings {
  linux_version flags_of_last_ring = linux_version::v5_10;
  unsigned full_queues = 0;  ///< Submits that found no entry free.
  unsigned overflows = 0;    ///< Submits that found completions spilled.
  unsigned waits = 0;
  unsigned waits_counted_as_iowait = 0;  ///< Where the kernel offers not to.
};

/// The counts are since the last call.
ring_sightings take_ring_sightings() noexcept;

/// On a core's thread: how many kernel workers its ring may start for files. 0 before Linux 5.15.
unsigned most_ring_workers() noexcept;

}  // namespace weft::test
