// The fixture: one test body, run on every combination of driver, steal mode, chaos, core count and
// mobility. Each run must check something, and must end with no fiber, operation or descriptor
// left. A run that hangs ends the process with the variant's name.
#pragma once

#include <weft/core/cancellation.hpp>
#include <weft/core/counters.hpp>
#include <weft/core/detail/function_ref.hpp>
#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/reactor/config.hpp>
#include "catch.hpp"
#include "expect.hpp"
#include "skip.hpp"

#include <atomic>
#include <string>
#include <vector>

namespace weft::test {

using namespace std::chrono_literals;
using body_ref = detail::function_ref<void()>;

struct variant {
  config settings;
  weft::mobility mobility = pinned;

  [[nodiscard]] std::string name() const;

  /// The settings, for a program.
  [[nodiscard]] std::vector<std::string> flags() const;
};

/// The drivers and steal modes that this machine and this build have.
std::vector<backend> backends();
std::vector<steal_mode> steal_modes();

std::vector<variant> all_variants();

/// Each driver, steal mode and mobility with two cores, and the most hostile settings with four.
/// For tests that take too long to run on all.
std::vector<variant> main_variants();

/// Hands the failures of `EXPECT` to Catch2, and returns how many checks were made.
std::size_t check_findings();

/// Runs `body` in a fiber of the variant's mobility, and returns the counters of all cores.
counter_values run(const variant& chosen, body_ref body);

void on_all_variants(body_ref body);
void on_main_variants(body_ref body);

/// For what does not depend on the settings: two cores, no stealing, a pinned fiber.
void on_plain_runtime(body_ref body);

/// `count`, or a tenth of it under a sanitizer or an emulator.
int scaled(int count) noexcept;

/// Occupies the core, as a long handler does.
void spin_until(const std::atomic<bool>& flag) noexcept;
void spin_for(duration length) noexcept;

/// Lets other fibers run until `condition` holds.
void poll_until(detail::function_ref<bool()> condition);

/// Options for a fiber that starts on the given core, modulo the core count, with the caller's
/// mobility.
spawn_options starting_on(unsigned core) noexcept;

/// Runs `body(0)` to `body(count - 1)` in fibers spread over the cores, and joins them.
void in_parallel(unsigned count, detail::function_ref<void(unsigned)> body);

}  // namespace weft::test
