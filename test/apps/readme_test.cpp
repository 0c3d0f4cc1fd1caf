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

}  // namespace
}  // namespace weft::test
