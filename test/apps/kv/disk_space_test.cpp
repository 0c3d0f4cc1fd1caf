#include <weft/reactor/runtime.hpp>
#include "apps/kv/support.hpp"
#include "support/confine.hpp"
#include "support/faulty_disk.hpp"

#include <sys/resource.h>
#include <fstream>

namespace weft::test {
namespace {

TEST_CASE("weft-kv's disk use follows its live data", "[kv]") {
  const scratch_folder folder;
  const kv_server server({"--dir", folder.path(), "--segment-size=10000"});
  on_plain_runtime([&] {
    redis_client client(server.address);
    const auto settles_below = [&](std::uintmax_t bytes) {
      poll_until([&] { return log_files(folder.path()).bytes < bytes; });
    };
    words remove_all{"DEL"};
    for (int round = 0; round < 20; ++round) {
      words set_all{"MSET"};
      for (int key = 0; key < 300; ++key) {
        set_all.insert(set_all.end(), {std::to_string(key), fmt::format("{:5000}", round)});
        if (round == 0 && key > 0) remove_all.push_back(std::to_string(key));
      }
      client(set_all);
    }
    settles_below(3'100'000);
    EXPECT_EQ(client(remove_all), ":299\r\n");
    settles_below(16'000);
    EXPECT_EQ(client({"GET", "0"}), bulk(fmt::format("{:5000}", 19)));

    // No write follows the expiry.
    for (int key = 1; key < 50; ++key)
      client({"SET", std::to_string(key), std::string(5000, 'x'), "PX", "300"});
    settles_below(16'000);
  });
}

TEST_CASE("the log keeps its bound while many clients overwrite beside cold keys", "[kv]") {
  const scratch_folder folder;
  const kv_server server({"--dir", folder.path(), "--segment-size=65536"});
  on_plain_runtime([&] {
    const std::string data(50'000, 'x');
    constexpr unsigned cold = 200;
    constexpr unsigned hot = 16;
    redis_client filler(server.address);
    for (unsigned key = 0; key < cold; ++key) filler({"SET", fmt::format("cold{}", key), data});
    std::atomic<long> oldest{0};
    in_parallel(hot, [&](unsigned index) {
      redis_client client(server.address);
      // It goes on until all the cold keys have been copied forward.
      while (oldest < 2 * long{cold}) {
        EXPECT_EQ(client({"SET", std::to_string(index), data}), ok);
        if (index != 0) continue;
        const log_files seen(folder.path());
        EXPECT(seen.bytes < 2 * data.size() * (cold + hot));
        oldest = seen.oldest;
      }
    });
  });
}

/// `fill(true)` makes the disk full, and `fill(false)` makes room again.
void check_full_disk(kv_server& server, const std::filesystem::path& data,
                     detail::function_ref<void(bool)> fill) {
  const std::string expected = "*3\r\n" + bulk("1") + "$-1\r\n" + bulk("3");
  on_plain_runtime([&] {
    redis_client client(server.address);
    EXPECT_EQ(client({"SET", "a", "1"}), "+OK\r\n");
    fill(true);
    client.send({"MSET", "a", "2", "b", std::string(5000, 'x')});
    client.send({"GET", "a"});
    EXPECT(client.reply().starts_with("-MISCONF the write was not made: "));
    EXPECT_EQ(client.reply(), bulk("1"));
    EXPECT_EQ(client({"DBSIZE"}), ":1\r\n");
    fill(false);
    EXPECT_EQ(client({"SET", "c", "3"}), "+OK\r\n");
    EXPECT_EQ(client({"MGET", "a", "b", "c"}), expected);
  });
  CHECK(server.child.stop(SIGKILL).status == 128 + SIGKILL);
  const kv_server again({"--dir", data});
  on_plain_runtime(
      [&] { EXPECT_EQ(redis_client(again.address)({"MGET", "a", "b", "c"}), expected); });
}

TEST_CASE("on a full disk weft-kv refuses writes, serves reads, and recovers", "[kv]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  kv_server server({"--dir", folder.path() / "data", "--backend=epoll"}, {disk.variable()},
                   with_faulty_disk);
  check_full_disk(server, folder.path() / "data", [&](bool full) { disk.set("full", full); });

  // The kernel's own refusal, which reaches io_uring too.
  kv_server limited({"--dir", folder.path() / "limited"});
  check_full_disk(limited, folder.path() / "limited", [&](bool full) {
    const rlimit limit{full ? 2000 : RLIM_INFINITY, RLIM_INFINITY};
    EXPECT_EQ(::prlimit(limited.child.id(), RLIMIT_FSIZE, &limit, nullptr), 0);
  });
}

/// Takes all the room that is left, as another program would.
void fill_disk(const std::filesystem::path& disk) {
  std::ofstream filler(disk / "filler", std::ios::app);
  while (filler << std::string(4096, 'x') << std::flush) {
  }
}

void delete_on_a_full_disk(const std::filesystem::path& disk) {
  const words options{"--dir", disk / "data", "--segment-size=65536"};
  const auto name = [](int key) { return fmt::format("{:100}", key); };
  const words too_large{"SET", "large", std::string(1 << 20, 'x')};
  int stored = 0;
  for (int start = 0; start < 2; ++start) {
    kv_server server(options);
    runtime({.cores = 1}).run([&] {
      redis_client client(server.address);
      // This makes the oldest segment several times as large as the others.
      if (start == 0) {
        transact(client,
                 {{"SELECT", "1"}, {"SET", "old", std::string(400'000, 'x')}, {"SELECT", "0"}});
      }
      for (std::string reply = ok; start == 0 && reply == ok; stored += reply == ok ? 50 : 0) {
        words command{"MSET"};
        for (int key = stored; key < stored + 50; ++key)
          command.insert(command.end(), {name(key), "x"});
        reply = client(command);
      }
      fill_disk(disk);
      EXPECT_EQ(client({"DBSIZE"}), integer(stored));
      if (start == 0) {
        EXPECT(client(too_large).starts_with("-MISCONF"));
        EXPECT(transact(client, {{"DEL", name(0)}, too_large}).starts_with("-MISCONF"));
      }

      // The newest keys go first, so the oldest segments stay whole. Their erases come to many
      // times the reserve.
      for (const int kept = stored / 100 * 50; stored > kept; stored -= 50) {
        words command{"DEL"};
        for (int key = stored - 50; key < stored; ++key) command.push_back(name(key));
        if (!EXPECT_EQ(client(command), integer(50))) return;
      }
      poll_until([&] { return client({"SET", name(0), "y"}) == ok; });
    });
    EXPECT_EQ(server.child.stop(SIGTERM).status, 0);
  }
  EXPECT(stored > 2000);
}

void on_small_disk(std::size_t bytes, void (*body)(const std::filesystem::path&)) {
  NEEDS_NO_SANITIZER();
  const scratch_folder folder;
  const ending end = check_succeeds([&] {
    if (!mount_small_disk(folder.path(), bytes)) return fmt::print("a user namespace");
    body(folder.path());
  });
  if (!end.out.empty()) skip(end.out);
}

TEST_CASE("keys can be deleted on a disk that is really full, and that makes room", "[kv]") {
  on_small_disk(3 << 20, delete_on_a_full_disk);
}

TEST_CASE("a store of one segment takes writes again once it is emptied on a full disk", "[kv]") {
  on_small_disk(8 << 20, [](const std::filesystem::path& disk) {
    const kv_server server({"--dir", disk / "data"});
    runtime({.cores = 1}).run([&] {
      redis_client client(server.address);
      const words write{"SET", "a", std::string(500'000, 'x')};
      for (const char* key : {"b", "c", "d"}) EXPECT_EQ(client({"SET", key, write[2]}), ok);
      fill_disk(disk);
      EXPECT(client(write).starts_with("-MISCONF"));
      EXPECT(client({"INFO"}).find("aof_last_write_status:err") != std::string::npos);
      EXPECT_EQ(client({"FLUSHALL"}), ok);
      poll_until([&] { return client(write) == ok; });
      EXPECT(client({"INFO"}).find("aof_last_write_status:ok") != std::string::npos);
    });
  });
}

TEST_CASE("compaction needs little room, so keys can be overwritten on a tight disk", "[kv]") {
  constexpr std::size_t live = 2'000'000;
  on_small_disk(live * 3 / 2, [](const std::filesystem::path& disk) {
    const kv_server server({"--dir", disk, "--segment-size=65536"});
    runtime({.cores = 1}).run([&] {
      redis_client client(server.address);
      for (int write = 0; write < 2000; ++write) {
        const words command{"SET", std::to_string(write * 7 % 400), std::string(live / 400, 'x')};
        poll_until([&] { return client(command) == ok; });
      }
    });
  });
}

}  // namespace
}  // namespace weft::test
