#include "support/process.hpp"
#include "support/variants.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace weft::test {
namespace {

/// Runs weft-soak briefly and with no real limit on memory: in so short a run a server is still
/// warming up, and a sanitizer holds freed memory back.
ending soak(const scratch_folder& folder, std::vector<std::string> options) {
  options.insert(options.begin(), {"weft-soak", "--seconds=1", "--clients=2",
                                   "--memory-slack=1000000", "--dir=" + folder.path().string()});
  return process(options).wait();
}

/// Runs weft-soak with a bash script in place of the server `victim`, and expects it to fail with
/// `complaint`. In the script, `$real` is the real server.
void check_soak_fails(const std::string& victim, std::string_view script,
                      std::string_view complaint, std::vector<std::string> options = {}) {
  const scratch_folder folder;
  for (const std::string program : {"weft-kv", "weft-httpd"}) {
    folder.write(program, fmt::format("#!/bin/bash\nreal='{}/{}'\n{}\n", WEFT_BUILD_DIR, program,
                                      program == victim ? script : R"(exec "$real" "$@")"));
    std::filesystem::permissions(folder.path() / program, std::filesystem::perms::owner_all);
  }
  options.push_back("--programs=" + folder.path().string());
  const ending end = soak(folder, options);
  INFO(end.out << end.err);
  CHECK(end.status == 1);
  CHECK(end.says(complaint));
}

TEST_CASE("weft-soak passes on each driver, and leaves nothing behind", "[tools]") {
  for (const backend driver : backends()) {
    const scratch_folder folder;
    const ending end = soak(folder, {"--seconds=2", "--clients=6", "--pause=2",
                                     fmt::format("--backend={}", to_string(driver))});
    INFO(end.out << end.err);
    CHECK(end.status == 0);
    CHECK(end.out.ends_with("passed\n"));
    CHECK(std::filesystem::is_empty(folder.path()));
  }
}

TEST_CASE("weft-soak fails on a store that forgets over a restart", "[tools]") {
  check_soak_fails("weft-kv", R"sh(exec "$real" "$@" --dir="$0.$$")sh", "weft-kv: a wrong answer",
                   {"--clients=8", "--pause=1"});
}

TEST_CASE("weft-soak fails on a hang, a stray message and an unclean exit", "[tools]") {
  check_soak_fails("weft-httpd", R"sh(
    "$real" "$@" &
    until [ -s /proc/$$/fd/1 ]; do sleep 0.01; done
    kill -STOP $!
    wait -f $!)sh",
                   "a hang", {"--patience=1", "--seconds=60"});
  check_soak_fails("weft-kv", R"sh(echo "something odd" >&2; exec "$real" "$@")sh",
                   "something odd");
  check_soak_fails("weft-httpd", R"sh(trap 'exit 3' TERM; "$real" "$@" & wait)sh",
                   "weft-httpd: on SIGTERM it exited with status 3");
}

TEST_CASE("weft-soak fails on memory or descriptors that grow", "[tools]") {
  // What is measured is the script's own process.
  check_soak_fails("weft-httpd", R"sh(
    "$real" "$@" &
    printf -v piece %100000s
    for round in {1..2000}; do kept[round]=$piece; sleep 0.01; done)sh",
                   "weft-httpd: memory (KiB) grew", {"--memory-slack=0", "--seconds=2"});
  check_soak_fails("weft-httpd", R"sh(
    "$real" "$@" &
    for round in {1..900}; do exec {kept}</dev/null; sleep 0.01; done
    wait)sh",
                   "descriptors", {"--patience=10", "--seconds=2"});
}

}  // namespace
}  // namespace weft::test
