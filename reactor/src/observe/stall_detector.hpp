// A thread that reports cores which do not come back to their loops. stall_watch.hpp says how it
// sleeps while the runtime is idle.
#pragma once

#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/observe/stall_watch.hpp"

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace weft::detail {

class stall_detector {
 public:
  stall_detector(cluster& cores, stall_watch& shared);
  stall_detector(const stall_detector&) = delete;
  stall_detector& operator=(const stall_detector&) = delete;
  ~stall_detector();

 private:
  /// A core, as it was at the last look.
  struct sighting {
    time_point busy_since = never;
    std::uint64_t sleeps = 0;
    unsigned looks = 0;    // how many looks have found the core in this same turn
    duration cpu_time{};   // its thread's CPU time at the first of those looks
    bool decided = false;  // whether this turn has been counted as a stall
  };

  void watch();
  bool look_at(unsigned core);
  bool investigate(unsigned core);
  bool report(unsigned core);
  void doze();

  cluster& cores_;
  stall_watch& shared_;
  std::vector<sighting> sightings_;
  time_point quiet_until_;
  std::uint64_t unreported_ = 0;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace weft::detail
