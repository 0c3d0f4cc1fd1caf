#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <fstream>

namespace weft::test {
namespace {

TEST_CASE("the README's program has at most 30 lines", "[apps]") {
  std::ifstream source(WEFT_BUILD_DIR "/test/readme-example.cpp");
  const auto lines = std::count(std::istreambuf_iterator(source), {}, '\n');
  CHECK(lines > 10);
  CHECK(lines <= 30);
}

TEST_CASE("the README's program counts words, in every mode", "[apps]") {
  for (const steal_mode mode : steal_modes()) {
    process server(
        {"test/readme-example", "--port=0", "--cores=2", "--steal", std::string(to_string(mode))});
    const std::string address = server.listening_address();
    on_plain_runtime([&] {
      EXPECT_EQ(exchange(connect_to(address), "warp\nweft\r\nwarp\n"), "1\n1\n2\n");
      EXPECT_EQ(exchange(connect_to(address), "weft\nwarp"), "2\n3\n");
    });
    CHECK(server.stop(SIGTERM).status == 0);
  }
}

TEST_CASE("the simulation's example passes", "[apps]") {
  CHECK(process({"test/simulation-example"}).wait().out == "all seeds pass\n");
}

TEST_CASE("the tutorial's first three programs do what it says", "[apps]") {
  CHECK(process({"test/tutorial-1", "--cores=3"}).wait().out == "hello from core 2\n");

  process repeating({"test/tutorial-2", "--port=0"});
  process counting({"test/tutorial-3", "--port=0", "--cores=3", "--chaos"});
  const std::array addresses{repeating.listening_address(), counting.listening_address()};
  on_plain_runtime([&] {
    EXPECT_EQ(exchange(connect_to(addresses[0]), "hi\n"), "you said hi\n");
    EXPECT_EQ(exchange(connect_to(addresses[1]), "a\nb\na\nc\n?\n"), "1\n1\n2\n1\n3 words\n");
  });
}

TEST_CASE("the tutorial's last program times out, drains, and writes its report", "[apps]") {
  const scratch_folder folder;
  process server(
      {"test/tutorial-4", "--port=0", "--patience=1", "--report", folder.path() / "report"});
  const std::string address = server.listening_address();
  on_plain_runtime([&] {
    net::socket silent = connect_to(address);
    EXPECT_EQ(read_to_end(silent), "too slow\n");
    EXPECT_EQ(exchange(connect_to(address), "weft\nweft\n?\n"), "1\n2\n1 words\n");
  });
  const ending end = server.stop(SIGINT);
  CHECK(end.status == 0);
  CHECK(folder.read("report") == "2 weft\n");
}

}  // namespace
}  // namespace weft::test
