#include "apps/kv/support.hpp"
#include "kv/memory/memory_budget.hpp"
#include "support/confine.hpp"

#include <sys/resource.h>

namespace weft::test {
namespace {

/// An MSET of `count` keys, which are numbered from `first`.
words many_keys(int first, int count, std::size_t data_size) {
  words command{"MSET"};
  for (int key = first; key < first + count; ++key) {
    command.insert(command.end(), {fmt::format("key:{}", key), std::string(data_size, 'x')});
  }
  return command;
}

/// weft-kv under `ulimit -v`.
struct confined_server {
  confined_server(int mebibytes, const words& options) : child(command(mebibytes, options)) {}

  static words command(int mebibytes, const words& options) {
    words all{"sh",
              "-c",
              fmt::format(R"(ulimit -v {} && exec "$0" "$@")", mebibytes << 10),
              (WEFT_BUILD_DIR "/weft-kv"),
              "--port=0",
              "--cores=2"};
    all.insert(all.end(), options.begin(), options.end());
    return all;
  }

  process child;
  std::string address = child.listening_address();
};

TEST_CASE("past --max-memory writes are refused whole, and reads and deletes go on", "[kv]") {
  in_memory_and_on_disk({"--max-memory", "1 MB"}, [](const words& options) {
    const kv_server server(options);
    on_plain_runtime([&] {
      redis_client client(server.address);
      const std::string refusal = "-OOM command not allowed when used memory > 'maxmemory'.\r\n";
      EXPECT_EQ(info_figure(client, "maxmemory"), 1 << 20);
      int stored = 0;
      while (stored < 2000 && client(many_keys(stored, 10, 1000)) == ok) stored += 10;
      EXPECT(stored > 900 && stored < 1048);

      const std::string large(200'000, 'x');
      EXPECT_EQ(client(many_keys(stored, 100, 1000)), refusal);
      EXPECT_EQ(client({"SET", "key:0", large}), refusal);
      EXPECT(transact(client, {{"DEL", "key:1"}, {"SET", "new", large}}).starts_with("-EXECABORT"));
      EXPECT_EQ(client({"DBSIZE"}), integer(stored));
      EXPECT_EQ(client({"GET", "key:0"}), bulk(std::string(1000, 'x')));
      EXPECT_EQ(client({"EXPIRE", "key:0", "5000"}), integer(1));

      // Room that a pipeline makes counts for its later commands.
      words remove{"DEL"};
      for (int key = 0; key < 300; ++key) remove.push_back(fmt::format("key:{}", key));
      client.send(remove);
      client.send({"SET", "new", large});
      EXPECT_EQ(client.reply(), integer(300));
      EXPECT_EQ(client.reply(), ok);
    });
  });
  in_memory_and_on_disk({"--max-memory=5mb", "--cores=4"}, [](const words& options) {
    const kv_server server(options);
    on_plain_runtime([&] {
      in_parallel(20, [&](unsigned index) {
        redis_client(server.address)({"SET", std::to_string(index), std::string(1'000'000, 'x')});
      });
      redis_client client(server.address);
      const long used = info_figure(client, "used_memory");
      EXPECT(used > 1'000'000 && used <= 5 << 20);
    });
  });
  for (const char* bad : {"lots", "-1", "1.5gb", "", "99999999999gb"}) {
    const ending end = process({"weft-kv", "--memory-only", "--max-memory", bad}).wait();
    CHECK((end.status == 2 && end.says("--max-memory")));
  }
}

TEST_CASE("weft-kv's default memory limit comes from its cgroup", "[kv]") {
  NEEDS_NO_SANITIZER();
  const scratch_folder cgroup;
  cgroup.write("memory.max", "400000000\n");
  cgroup.write("memory/memory.limit_in_bytes", "400000000\n");
  const ending end = check_succeeds([&] {
    if (!pretend_files({{cgroup.path(), "/sys/fs/cgroup"}})) return fmt::print("a user namespace");
    const kv_server server({"--memory-only"});
    const std::string info =
        process({"redis-cli", "-p", server.port(), "info", "memory"}).wait().out;
    const long limit = std::stol(info.substr(info.find("maxmemory:") + 10));
    EXPECT(limit > 180'000'000 && limit < 200'000'000);
  });
  if (!end.out.empty()) skip(end.out);
  CHECK(kv::memory_limits::choose({}, {}).keys == kv::memory_limits::none);
  CHECK(kv::memory_limits::choose(0, 1000).keys == kv::memory_limits::none);
}

TEST_CASE("under ulimit -v weft-kv refuses what does not fit, and starts again", "[kv]") {
  NEEDS_NO_SANITIZER();
  const scratch_folder folder;
  int stored = 0;
  for (int start = 0; start < 2; ++start) {
    confined_server server(250, {"--dir", folder.path()});
    on_plain_runtime([&] {
      redis_client client(server.address);
      EXPECT_EQ(client({"DBSIZE"}), integer(stored));
      std::string reply;
      while ((reply = client(many_keys(stored, 1000, 900))) == ok) stored += 1000;
      EXPECT(reply.starts_with("-OOM") && stored > 20'000);
      EXPECT(
          exchange(connect_to(server.address), encode({"SET", "huge", std::string(40 << 20, 'x')}))
              .starts_with("-OOM"));
      EXPECT_EQ(client({"DBSIZE"}), integer(stored));
    });
    CHECK(server.child.stop(SIGTERM).status == 0);
  }
}

TEST_CASE("under ulimit -v, idle clients cannot take the memory of the keys", "[kv]") {
  NEEDS_NO_SANITIZER();
  const confined_server server(200, {"--memory-only"});
  on_plain_runtime([&] {
    redis_client client(server.address);
    client({"PING"});
    std::vector<net::socket> idle;
    while (idle.size() < 600) idle.push_back(connect_to(server.address));
    int stored = 0;
    while (client(many_keys(stored, 100, 900)) == ok) stored += 100;
    EXPECT(info_figure(client, "used_memory") > info_figure(client, "maxmemory") - 200'000);
  });
}

TEST_CASE("watches and transactions count against the memory, and give it back", "[kv]") {
  NEEDS_NO_SANITIZER();
  const confined_server server(250, {"--memory-only"});
  on_plain_runtime([&] {
    const std::string large(1 << 20, 'x');
    redis_client queueing(server.address);
    queueing({"MULTI"});
    std::string reply;
    while ((reply = queueing({"GET", large.substr(0, 100'000)})) == "+QUEUED\r\n") {
    }
    EXPECT(reply.starts_with("-OOM"));

    redis_client watching(server.address);
    EXPECT_EQ(watching({"SET", "a", large}), ok);
    for (int key = 0;
         (reply = watching({"WATCH", std::to_string(key) + large.substr(0, 100'000)})) == ok;)
      ++key;
    EXPECT(reply.starts_with("-OOM"));
  });
}

TEST_CASE("when allocation itself fails, each command is still done whole or not at all", "[kv]") {
  NEEDS_NO_SANITIZER();
  for (const std::size_t data_size : {900U, 5000U}) {
    in_memory_and_on_disk({"--max-memory=0", "--cores=2"}, [&](const words& options) {
      kv_server server(options);
      std::string size;
      on_plain_runtime([&] {
        constexpr int at_once = 200;
        redis_client client(server.address);
        redis_client observer(server.address);
        EXPECT_EQ(client(many_keys(0, at_once, data_size)), ok);
        observer({"PING"});
        // It is not told of this limit, so it runs into it. Address space that it has only reserved
        // does not count as data.
        rlimit limit{(status_kib("VmData", server.child.id()) + 20'000) << 10, RLIM_INFINITY};
        EXPECT_EQ(::prlimit(server.child.id(), RLIMIT_DATA, &limit, nullptr), 0);

        int acknowledged = at_once;
        int unanswered = 0;
        for (int round = 1, failures = 0; failures < 10 && unanswered == 0; ++round) {
          try {
            const std::string reply = client(many_keys(round * at_once, at_once, data_size));
            EXPECT(reply == ok || reply.starts_with("-OOM"));
            (reply == ok ? acknowledged : failures) += reply == ok ? at_once : 1;
          } catch (const std::system_error&) {  // There was no memory even for the connection.
            unanswered = at_once;
          }
        }
        limit.rlim_cur = RLIM_INFINITY;
        EXPECT_EQ(::prlimit(server.child.id(), RLIMIT_DATA, &limit, nullptr), 0);
        size = observer({"DBSIZE"});
        EXPECT(size == integer(acknowledged) || size == integer(acknowledged + unanswered));
      });
      if (options.back() == "--memory-only") return;
      server.child.stop(SIGKILL);
      const kv_server again(options);
      on_plain_runtime([&] { EXPECT_EQ(redis_client(again.address)({"DBSIZE"}), size); });
    });
  }
}

TEST_CASE("weft-kv gives memory back when keys are deleted, expire or are flushed", "[kv]") {
  NEEDS_NO_SANITIZER();
  for (const std::size_t data_size : {16U, 700U, 20'000U}) {
    const kv_server server({"--memory-only", "--cores=2"});
    const auto resident = [&] { return status_kib("VmRSS", server.child.id()); };
    on_plain_runtime([&] {
      redis_client client(server.address);
      const auto count = static_cast<int>(50'000'000 / (data_size + 100)) / 100 * 100;
      const std::size_t idle = resident();
      // Every twentieth key stays, so no page would be free if the keys lay where they were put.
      const auto for_most_keys = [&](words command) {
        for (int first = 0; first < count; first += 100) {
          for (int key = first; key < first + 100; ++key) {
            command[1] = fmt::format("key:{}", key);
            if (key % 20 != 0) client.send(command);
          }
          for (int replies = 0; replies < 95; ++replies) client.reply();
        }
      };
      for (const words& removal :
           {words{"DEL", ""}, words{"PEXPIRE", "", "50"}, words{"FLUSHALL"}}) {
        for (int first = 0; first < count; first += 100) client(many_keys(first, 100, data_size));
        const std::size_t full = resident();
        EXPECT(full > idle + 15'000);
        removal.size() > 1 ? for_most_keys(removal) : static_cast<void>(client(removal));
        poll_until([&] { return resident() < idle + (full - idle) / 4; });
      }
    });
  }
}

TEST_CASE("keys that have expired do not pile up while weft-kv reads its log", "[kv]") {
  NEEDS_NO_SANITIZER();
  const scratch_folder folder;
  const words options{"--dir", folder.path(),
                      "--segment-size=1000000000"};  // so nothing is compacted
  {
    const kv_server server(options);
    on_plain_runtime([&] {
      redis_client client(server.address);
      EXPECT_EQ(client({"SET", "saved", "1", "PX", "1000"}), ok);
      for (int key = 0; key < 600; ++key) {
        client({"SET", std::to_string(key), std::string(100'000, 'x'), "PX", "1"});
        // Several sweeps of the recovery come before this, and its first expiry passes before them.
        if (key == 30 && client({"PERSIST", "saved"}) != integer(1)) client({"SET", "saved", "1"});
      }
      sleep_for(1s).value();
    });
  }
  const kv_server again(options);
  CHECK(status_kib("VmHWM", again.child.id()) < 35'000);
  on_plain_runtime([&] { EXPECT_EQ(redis_client(again.address)({"TTL", "saved"}), integer(-1)); });
}

}  // namespace
}  // namespace weft::test
