#include <weft/core/log.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/runtime.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"

#include <unistd.h>
#include <csignal>
#include <cstdlib>
#include <regex>
#include <sstream>
#include <thread>

namespace weft::test {
namespace {

const config quiet{.cores = 2, .backend = backend::epoll, .stall_after = {}};

TEST_CASE("log lines are whole, in order, filtered by level, and cannot be forged", "[core]") {
  const ending end = process([] {
                       log::warning("before {}", 1);
                       runtime(quiet).run([] {
                         log::debug("hidden");
                         spawn({.core = 1, .name = "worker"}, [] {
                           log::info("user said {}", "a\nb\x1b");
                         }).join();
                         log::set_level(log::level::error);
                         log::warning("hidden");
                         spawn([] { log::error("last"); }).join();
                       });
                     }).wait();
  const std::regex time(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z )");
  CHECK(
      std::regex_replace(end.err, time, "T ") ==
      "T warning before 1\nT info [core 1 worker] user said a\\x0ab\\x1b\nT error [core 0] last\n");
}

TEST_CASE("a log that nobody reads holds up no core, and says what it dropped", "[core]") {
  const ending end =
      process([] {
        std::array<int, 2> ends{};
        EXPECT_EQ(::pipe(ends.data()), 0);
        const int real_stderr = ::dup(STDERR_FILENO);
        ::dup2(ends[1], STDERR_FILENO);
        constexpr std::size_t lines = 12'000;
        std::string all;
        std::atomic<bool> flowing{false};
        std::jthread reader;
        runtime(quiet).run([&] {
          for (std::size_t line = 0; line < lines; ++line) log::info("{:1000}", line);
          reader = std::jthread([&] {
            std::array<char, 65536> piece{};
            for (ssize_t count = 0; (count = ::read(ends[0], piece.data(), piece.size())) > 0;) {
              all.append(piece.data(), static_cast<std::size_t>(count));
              flowing = all.size() > (2 << 20);
            }
          });
          // A stop would not wait for a reader that has taken nothing for two seconds.
          poll_until([&] { return flowing.load(); });
        });
        ::dup2(real_stderr, STDERR_FILENO);
        ::close(ends[1]);
        reader.join();

        std::size_t accounted = 0;
        std::istringstream written(all);
        for (std::string line; std::getline(written, line);) {
          accounted += line.starts_with("weft: ") ? std::stoul(line.substr(6)) : 1;
        }
        EXPECT(all.ends_with("log lines were dropped: standard error is not keeping up\n"));
        EXPECT_EQ(accounted, lines);
      }).wait();
  INFO(end.err);
  CHECK(end.status == 0);
}

TEST_CASE("what was logged before a fatal mistake is written before its message", "[core]") {
  check_panics("last words\nweft: the mistake\n", [] {
    log::info("last words");
    detail::panic("the mistake");
  });
}

TEST_CASE("what was logged is written however the program then ends", "[core]") {
  const std::array<void (*)(), 7> ends{
      [] { std::exit(3); },  // NOLINT(concurrency-mt-unsafe): that is the test
      [] { std::quick_exit(3); },
      [] { std::abort(); },
      [] { std::terminate(); },
      [] { __builtin_trap(); },
      [] { static_cast<void>(std::raise(SIGTRAP)); },
      [] { static_cast<void>(std::raise(SIGSEGV)); }};
  for (const auto finish : ends) {
    for (const bool on_core : {true, false}) {
      const auto log_and_finish = [finish] {
        for (int line = 1; line <= 500; ++line) log::error("line {} of 500", line);
        finish();
      };
      const ending end = process([&] {
                           runtime(quiet).run([&] {
                             on_core ? log_and_finish() : blocking(log_and_finish).value();
                           });
                         }).wait();
      CHECK(end.status != 0);
      CHECK(end.says("line 500 of 500\n"));
    }
  }
}

TEST_CASE("a plain thread's line is written when the call returns", "[core]") {
  const ending end = process([] {
                       runtime cores(quiet);
                       cores.start();
                       log::error("just in time");
                       ::_exit(3);
                     }).wait();
  CHECK(end.says("just in time\n"));
}

TEST_CASE("lines from different cores keep the order in which they happened", "[core]") {
  const ending end = process([] {
                       runtime(quiet).run([] {
                         for (unsigned number = 0; number < 2000; ++number) {
                           move_to_core(number % 2);
                           log::info("number {}", number);
                         }
                       });
                     }).wait();
  std::istringstream lines(end.err);
  unsigned count = 0;
  for (std::string line;
       std::getline(lines, line) && line.ends_with(fmt::format("number {}", count));)
    ++count;
  CHECK(count == 2000);
}

}  // namespace
}  // namespace weft::test
