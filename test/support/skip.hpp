// Tests that cannot run on this machine or in this build say so, and never pass in silence.
#pragma once

#include <string_view>

/// On the main thread: ends the test as skipped unless `condition` holds.
#define NEEDS(condition, what) \
  if (const bool met = (condition); !met) return weft::test::skip(what)

#define NEEDS_IO_URING() NEEDS(weft::test::has_io_uring(), "io_uring")
#define NEEDS_NO_SANITIZER() NEEDS(!weft::test::sanitized(), "a build without a sanitizer")

namespace weft::test {

/// On the main thread: prints that the present test, or a part of it, did not run for want of
/// `need`. test/support/run-suites lists these lines.
void skip(std::string_view need);

bool has_io_uring();
bool sanitized() noexcept;

/// Whether the processor is emulated, which makes everything tens of times slower.
bool emulated() noexcept;

}  // namespace weft::test
