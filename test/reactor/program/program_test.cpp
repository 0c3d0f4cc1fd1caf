#include <weft/reactor/run.hpp>
#include <weft/reactor/runtime.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"

#include <unistd.h>
#include <cstdlib>

namespace weft::test {
namespace {

/// Runs `body` under `weft::run`, in a child.
ending run_program(std::vector<const char*> arguments, std::vector<std::string> environment,
                   body_ref body) {
  arguments.insert(arguments.begin(), "/bin/program");
  return process([&] {
           for (std::string& entry : environment)
             ::putenv(entry.data());  // NOLINT(concurrency-mt-unsafe)
           const int status = weft::run(static_cast<int>(arguments.size()), arguments.data(), body);
           static_cast<void>(std::fflush(nullptr));
           ::_exit(status);
         })
      .wait();
}

ending show_settings(std::vector<const char*> arguments,
                     std::vector<std::string> environment = {}) {
  return run_program(std::move(arguments), std::move(environment), [] {
    const config& settings = current_config();
    fmt::print("{} {} {} {}", settings.cores, to_string(settings.steal),
               to_string(settings.backend), settings.chaos);
  });
}

TEST_CASE("flags and variables set the runtime up, and a flag wins", "[reactor]") {
  const std::string mode(to_string(steal_modes().back()));
  const std::string expected = fmt::format("3 {} epoll true", mode);
  CHECK(
      show_settings({"--cores", "3", "--steal", mode.c_str(), "--backend=epoll", "--chaos"}).out ==
      expected);
  const std::vector<std::string> variables{"WEFT_CORES= 03\r", "WEFT_STEAL=" + mode,
                                           "WEFT_BACKEND=EPoll ", "WEFT_CHAOS=Yes"};
  CHECK(show_settings({}, variables).out == expected);
  CHECK(show_settings({"--Cores=1", "--steal=OFF", "--chaos=0"}, variables).out ==
        "1 off epoll false");
  CHECK(show_settings({"--cores=1", "--backend=epoll"}, {"WEFT_CORES=x", "WEFT_STEAL="}).out ==
        "1 off epoll false");
  CHECK(show_settings({}).out.starts_with(fmt::format("{} off ", available_cores())));
}

TEST_CASE("a bad option gives one line that names it, and status 2", "[reactor]") {
  const auto check_refused = [](const ending& end, std::string_view cause) {
    INFO(end.err);
    CHECK(end.status == 2);
    CHECK(end.err.starts_with("program: "));
    CHECK(end.says(cause));
    CHECK(std::ranges::count(end.err, '\n') == 1);
  };
  check_refused(show_settings({"--steal=maybe"}),
                "--steal must be off, queue or on, not \"maybe\"");
  check_refused(show_settings({"--cores", "0"}), "--cores must be a whole number from 1 to 1024");
  check_refused(show_settings({"--cores=2\nx"}), "--cores must be");
  check_refused(show_settings({"--cores=-1"}), "--cores must be");
  check_refused(show_settings({"--cores"}), "--cores");
  check_refused(show_settings({"--corse=2"}), "--corse");
  check_refused(show_settings({}, {"WEFT_BACKEND=kqueue"}), "WEFT_BACKEND must be auto, uring or");
  check_refused(show_settings({}, {"WEFT_CHAOS=2"}), "WEFT_CHAOS must be");
}

TEST_CASE("--help, --version, and a warning about too many cores", "[reactor]") {
  const ending help = show_settings({"--help"});
  CHECK(help.status == 0);
  CHECK(help.out.find("WEFT_STEAL") != std::string::npos);
  CHECK(show_settings({"--version"}).out == fmt::format("weft {}\n", version()));

  const std::string too_many = std::to_string(available_cores() + 1);
  const ending crowded = show_settings({"--cores", too_many.c_str()});
  CHECK(crowded.status == 0);
  CHECK(crowded.says("warning"));
}

TEST_CASE("an exception from the program gives one line and status 1", "[reactor]") {
  const ending end =
      run_program({"--backend=epoll"}, {}, [] { throw std::runtime_error("sorry"); });
  CHECK(end.status == 1);
  CHECK(end.err == "program: sorry\n");
}

TEST_CASE("SIGINT and SIGTERM cancel the program, which then ends cleanly", "[reactor]") {
  for (const int number : {SIGINT, SIGTERM}) {
    const ending end = run_program({}, {}, [number] {
      ::kill(::getpid(), number);
      const auto woken = sleep_until(never);
      fmt::print("cleaned up");
      woken.value();
    });
    CHECK(end.status == 0);
    CHECK(end.out == "cleaned up");
  }
}

TEST_CASE("a later signal ends a program that will not stop", "[reactor]") {
  const ending end = run_program({}, {}, [] {
    for (const shield stubborn; sleep_for(100ms);) ::kill(::getpid(), SIGTERM);
  });
  CHECK(end.status == 128 + SIGTERM);
}

}  // namespace
}  // namespace weft::test
