// written-by-0.2.0/ is a data folder that weft-kv 0.2.0 wrote with --segment-size=4096, compacted
// and closed. Every later version must open it whole, so it is never written again.
#include "fs/fixtures.hpp"
#include "support/redis_client.hpp"
#include "support/variants.hpp"

#include <chrono>
#include <csignal>
#include <filesystem>

namespace weft::test {
namespace {

std::filesystem::path copy_old_folder(const scratch_folder& folder) {
  std::filesystem::path copy = folder.path() / "log";
  std::filesystem::copy(WEFT_FS_FIXTURES "/written-by-0.2.0", copy);
  return copy;
}

void expect_old_keys(const std::string& address) {
  using namespace std::string_literals;
  const std::string absent = "$-1\r\n";
  redis_client client(address);
  for (int key = 0; key < 100; ++key) {
    const std::string value = fmt::format("{:.<120}", fmt::format("{} in round 3", key));
    EXPECT_EQ(client({"GET", fmt::format("key:{}", key)}), key % 10 == 0 ? absent : bulk(value));
  }
  EXPECT_EQ(client({"GET", "\0binary\r\n\xff"s}), bulk("\0\1\2\xff"s));
  EXPECT_EQ(client({"GET", "empty"}), bulk(""));
  EXPECT_EQ(client({"GET", "expired"}), absent);
  EXPECT_EQ(client({"GET", "persisted"}), bulk("for good"));
  EXPECT_EQ(client({"TTL", "persisted"}), ":-1\r\n");
  EXPECT_EQ(client({"GET", "last:a"}), bulk("1"));
  EXPECT_EQ(client({"GET", "last:b"}), bulk("2"));
  for (const char* key : {"timed", "retimed"}) {
    constexpr long year_2200 = 7'258'118'400;
    const long left = std::stol(client({"TTL", key}).substr(1));
    const long today = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
    EXPECT(std::abs(today + left - year_2200) < 1000);
    EXPECT_EQ(client({"GET", key}), bulk("until 2200"));
  }
  poll_until([&] { return client({"DBSIZE"}) == ":97\r\n"; });
}

TEST_CASE("weft-kv opens a folder that 0.2.0 wrote, whole", "[fs]") {
  const scratch_folder folder;
  const auto data = copy_old_folder(folder);
  for (const int ending_signal : {SIGKILL, SIGTERM, SIGTERM}) {
    kv_server server({"--dir", data});
    on_plain_runtime([&] { expect_old_keys(server.address); });
    server.child.stop(ending_signal);
  }
}

}  // namespace
}  // namespace weft::test
