#include "skip.hpp"

#include <weft/reactor/runtime.hpp>
#include "catch.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace weft::test {

void skip(std::string_view need) {
  fmt::print("skipped: {}: it needs {}\n", Catch::getResultCapture().getCurrentTestName(), need);
  SUCCEED();  // a test that neither checks anything nor skips is a failure
}

bool has_io_uring() {
  static const bool found = [] {
    runtime probe({.cores = 1});
    probe.start();
    const bool started = probe.settings().backend == backend::uring;
    if (!started) fmt::print("skipped: the io_uring variants of every test: they need io_uring\n");
    return started;
  }();
  return found;
}

bool sanitized() noexcept {
  return WEFT_SANITIZED != 0;
}

bool emulated() noexcept {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the tests change their environment only in children
  static const bool chosen = std::getenv("WEFT_TEST_EMULATED") != nullptr;
  return chosen;
}

}  // namespace weft::test
