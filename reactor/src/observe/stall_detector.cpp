#include "reactor/src/observe/stall_detector.hpp"

#include "core/src/observe/standard_error.hpp"
#include "core/src/support/helper_thread.hpp"
#include "reactor/src/observe/core_probe.hpp"
#include "reactor/src/observe/thread_status.hpp"

#include <fmt/format.h>

#include <pthread.h>
#include <algorithm>

namespace weft::detail {
namespace {

constexpr int looks_per_threshold = 2;
constexpr duration between_reports = std::chrono::seconds(5);

}  // namespace

stall_detector::stall_detector(cluster& cores, stall_watch& shared)
    : cores_(cores),
      shared_(shared),
      sightings_(cores.size()),
      thread_(start_helper_thread("the stall detector", [this] { watch(); })) {}

stall_detector::~stall_detector() {
  stopping_.store(true);
  ::sem_post(&shared_.bell);
  thread_.join();
}

void stall_detector::watch() {
  ::pthread_setname_np(::pthread_self(), "weft-stalls");
  while (!stopping_.load()) {
    const timespec next_look = to_timespec(
        (now() + cores_.settings().stall_after / looks_per_threshold).time_since_epoch());
    if (::sem_clockwait(&shared_.bell, CLOCK_MONOTONIC, &next_look) == 0) continue;
    bool active = false;
    for (unsigned core = 0; core < cores_.size(); ++core) active |= look_at(core);
    if (!active) doze();
  }
}

/// True if the core has done anything since the last look.
bool stall_detector::look_at(unsigned core) {
  const event_loop& loop = cores_.loop(core);
  sighting& seen = sightings_[core];
  const time_point since = loop.busy_since();
  const std::uint64_t sleeps = loop.fibers().counters().get(counter::sleeps);
  if (since == never || since != seen.busy_since) {
    const bool active = since != never || sleeps != seen.sleeps;
    seen = {since, sleeps, 1, since != never ? cpu_time_of(loop.io().thread_id()) : duration(),
            false};
    return active;
  }
  // Looks are counted as well as time, so that a pause of the whole process is not taken for a
  // stall.
  if (++seen.looks >= looks_per_threshold && !seen.decided &&
      now() - since >= cores_.settings().stall_after) {
    try {
      seen.decided = investigate(core);
    } catch (const std::bad_alloc&) {
      seen.decided = true;  // a report is not worth ending the process for
      ++unreported_;
    }
  }
  return true;
}

/// False if the core may only have been kept off the CPU.
bool stall_detector::investigate(unsigned core) {
  const event_loop& loop = cores_.loop(core);
  const bool computes = cpu_time_of(loop.io().thread_id()) - sightings_[core].cpu_time >=
                        cores_.settings().stall_after / 4;
  if (!computes && !thread_status(loop.io().thread_id()).is_blocked()) return false;
  shared_.found += 1;

  if (now() < quiet_until_ || !report(core)) ++unreported_;
  return true;
}

/// False if the stall has ended meanwhile.
bool stall_detector::report(unsigned core) {
  symbols names;
  const auto seen = probe(cores_.loop(core), names);
  if (!seen || seen->busy_since != sightings_[core].busy_since) return false;
  const std::chrono::duration<double, std::milli> length = now() - seen->busy_since;
  write_to_standard_error(fmt::format(
      "weft: stall: {} has {} core {} for {:.0f} ms{}\n{}", seen->doing,
      seen->blocked ? "waited in the kernel on" : "held", core, length.count(),
      unreported_ > 0 ? fmt::format(" (and {} stall(s) went unreported)", unreported_) : "",
      seen->details(names)));
  unreported_ = 0;
  quiet_until_ = now() + between_reports;
  return true;
}

void stall_detector::doze() {
  shared_.dozing.store(true);
  bool all_asleep = true;
  for (unsigned core = 0; core < cores_.size(); ++core) {
    all_asleep = all_asleep && cores_.loop(core).mail().asleep.is_set();
  }
  if (all_asleep) ::sem_wait(&shared_.bell);
  shared_.dozing.store(false);
}

}  // namespace weft::detail
