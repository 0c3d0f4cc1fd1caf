#include <weft/fs/append_log.hpp>
#include <weft/reactor/runtime.hpp>
#include "apps/kv/support.hpp"
#include "kv/keys/shard.hpp"
#include "support/faulty_disk.hpp"

#include <algorithm>
#include <cstdlib>

namespace weft::test {
namespace {

using namespace std::string_view_literals;
namespace files = std::filesystem;

/// Step N of a writer sets two counters and key N at once, and then removes key N - window. Half of
/// the writers use MSET for that, and half a transaction.
class crash_workload {
 public:
  /// Writes until the server dies.
  void write(const std::string& address) {
    in_parallel(writers, [&](unsigned writer) {
      try {
        redis_client client(address);
        for (long& done = acknowledged_.at(writer);; ++done, ++steps_) {
          const std::string step = std::to_string(done + 1);
          const words put{"SET", key(writer, done + 1), padded(done + 1)};
          if (writer % 2 == 0) {
            client.send(
                {"MSET", key(writer, "first"), step, put[1], put[2], key(writer, "second"), step});
          } else {
            for (const words& command :
                 {words{"MULTI"}, words{"SET", key(writer, "first"), step}, put,
                  words{"SET", key(writer, "second"), step}, words{"EXEC"}}) {
              client.send(command);
            }
          }
          client.send({"DEL", key(writer, done + 1 - window)});
          for (int queued = 0; writer % 2 != 0 && queued < 4; ++queued) client.reply();
          EXPECT_EQ(client.reply(), writer % 2 == 0 ? ok : "*3\r\n+OK\r\n+OK\r\n+OK\r\n");
          EXPECT(client.reply().starts_with(':'));
        }
      } catch (const std::system_error&) {  // the crash
      }
    });
  }

  /// Whether all that was acknowledged is there, and the step in flight is whole or absent.
  bool is_intact(const std::string& address) {
    redis_client client(address);
    bool intact = true;
    for (unsigned writer = 0; writer < writers; ++writer) {
      const long done = acknowledged_.at(writer);
      const auto get = [&](const auto& name) { return client({"GET", key(writer, name)}); };
      const bool one_more = get("first") == bulk(std::to_string(done + 1));
      const long stored = done + (one_more ? 1 : 0);
      intact &= get("first") == (stored > 0 ? bulk(std::to_string(stored)) : null_bulk);
      intact &= get("second") == get("first");
      for (long step = done - 2 * window; step <= done + 1; ++step) {
        const bool kept = step > std::max(done - window, 0L) && step <= stored;
        const bool either = one_more && step == done + 1 - window;
        intact &= either || get(step) == (kept ? bulk(padded(step)) : null_bulk);
      }
    }
    return intact;
  }

  [[nodiscard]] long steps() const { return steps_; }

 private:
  static constexpr unsigned writers = 4;
  static constexpr long window = 30;

  static std::string key(unsigned writer, const auto& name) {
    return fmt::format("{}:{}", writer, name);
  }
  static std::string padded(long step) { return fmt::format("{:300}", step); }

  std::array<long, writers> acknowledged_{};
  std::atomic<long> steps_{0};
};

struct crash_findings {
  bool intact = true;
  long segments_freed = 0;
};

/// Kills weft-kv under load again and again, with other settings each time. With a `disk`, the
/// power is cut too.
crash_findings crash_repeatedly(const files::path& data, int rounds, const faulty_disk* disk) {
  std::vector<variant> variants = all_variants();
  std::erase_if(variants, [&](const variant& each) {
    return each.mobility == mobile || (disk != nullptr && each.settings.backend != backend::epoll);
  });
  crash_workload workload;
  crash_findings findings;
  for (int round = 0; round <= rounds && findings.intact; ++round) {
    words options = variants[static_cast<std::size_t>(round) * 7 % variants.size()].flags();
    options.insert(options.end(), {"--dir", data, "--segment-size=4096"});
    kv_server server(options, {disk != nullptr ? disk->variable() : "FAULTY_DISK="},
                     with_faulty_disk);
    on_plain_runtime([&] {
      findings.intact = workload.is_intact(server.address);
      auto writing = spawn([&] { workload.write(server.address); });
      poll_until([&, enough = workload.steps() + 50 + round * 37 % 200] {
        return workload.steps() >= enough;
      });
      // With such small segments, much of the time is inside a compaction anyway.
      if (round % 3 == 1) {
        poll_until(
            [&, newest = log_files(data).newest] { return log_files(data).newest > newest; });
      }
      server.child.signal(SIGKILL);
      writing.join();
    });
    CHECK(server.child.wait().status == 128 + SIGKILL);
    findings.segments_freed = log_files(data).oldest - 1;
    if (disk != nullptr) disk->cut_power(data);
  }
  return findings;
}

int crash_rounds() {
  const char* const asked = std::getenv("WEFT_TEST_CRASH_ROUNDS");  // NOLINT(concurrency-mt-unsafe)
  return asked != nullptr ? std::stoi(asked) : 12;
}

TEST_CASE("kill -9 under load, during compaction too, loses no acknowledged write", "[kv]") {
  const scratch_folder folder;
  const crash_findings findings = crash_repeatedly(folder.path() / "data", crash_rounds(), nullptr);
  CHECK(findings.intact);
  CHECK(findings.segments_freed > crash_rounds());
}

TEST_CASE("a power cut loses no acknowledged write, and does if the sync is taken out", "[kv]") {
  for (const bool lying : {false, true}) {
    const scratch_folder folder;
    const faulty_disk disk(folder.path() / "control");
    disk.set("recording", true);
    disk.set("lying", lying);
    const auto crash = [&] {
      return crash_repeatedly(folder.path() / "data", crash_rounds(), &disk);
    };
    if (!lying) {
      CHECK(crash().intact);
      continue;
    }
    try {
      const bool intact = crash().intact;
      CHECK(!intact);
    } catch (const std::runtime_error& refusal) {  // The server may notice the loss itself.
      CHECK(std::string_view(refusal.what()).find("is damaged") != std::string_view::npos);
    }
  }
}

TEST_CASE("weft-kv reopens with any core count, and keeps times to live", "[kv]") {
  const scratch_folder folder;
  const auto session = [&](const char* cores, detail::function_ref<void(redis_client&)> talk) {
    kv_server server({"--dir", folder.path() / "new" / "data", "--cores", cores});
    on_plain_runtime([&] {
      redis_client client(server.address);
      talk(client);
    });
    CHECK(server.child.stop(SIGTERM).status == 0);
  };
  session("3", [](redis_client& client) {
    for (int key = 0; key < 100; ++key) client.send({"INCRBY", std::to_string(key), "5"});
    client.send({"SET", "saved", "x", "PX", "200"});
    client.send({"SET", "brief", "x", "PX", "200"});
    for (int count = 0; count < 102; ++count) client.reply();
    // On a very slow machine it has expired by now, and the next session would rightly miss it.
    if (client({"PERSIST", "saved"}) != ":1\r\n") client({"SET", "saved", "x"});
    EXPECT_EQ(client({"EXPIRE", "7", "5000"}), ":1\r\n");
    sleep_for(210ms).value();
  });
  for (const char* cores : {"1", "4"}) {
    session(cores, [](redis_client& client) {
      EXPECT_EQ(client({"MGET", "0", "99", "saved", "brief"}),
                "*4\r\n" + bulk("5") + bulk("5") + bulk("x") + "$-1\r\n");
      const long seconds = std::stol(client({"TTL", "7"}).substr(1));
      EXPECT(seconds > 4000 && seconds <= 5000);
      poll_until([&] { return client({"DBSIZE"}) == ":101\r\n"; });
    });
  }
}

TEST_CASE("weft-kv reads records of format 1, and refuses a later one untouched", "[kv]") {
  const scratch_folder folder;
  const auto append = [&](std::string_view record) {
    on_plain_runtime([&] {
      EXPECT(fs::append_log::open(folder.path(), [](std::string_view /*old*/) {})->append(record));
    });
  };
  append(
      "\1\7\0\0\0\0\0\0\0"                                  // version, serial number
      "\1\1\0\0\0a\0\0\0\0\0\0\0\x80\2\0\0\0hi"             // put a, for good
      "\1\1\0\0\0b\1\0\0\0\0\0\0\0\0\0\0\0"                 // put b, expired in 1970
      "\3\1\0\0\0b\0\0\0\0\0\0\0\x80"                       // retime b, for good
      "\1\1\0\0\0c\0\0\0\0\0\0\0\x80\0\0\0\0\2\1\0\0\0c"sv  // put and erase c
  );
  {
    const kv_server server({"--dir", folder.path()});
    on_plain_runtime([&] {
      EXPECT_EQ(redis_client(server.address)({"MGET", "a", "b", "c"}),
                "*3\r\n" + bulk("hi") + bulk("") + "$-1\r\n");
    });
  }
  append("\3");
  const std::string before = folder.read("0000000000000001.log");
  const ending end = process({"weft-kv", "--port=0", "--dir", folder.path()}).wait();
  CHECK(end.status == 1);
  CHECK(end.says("records of format 3"));
  CHECK(folder.read("0000000000000001.log") == before);
}

TEST_CASE("weft-kv follows a clock that is set back", "[kv]") {
  run({{.cores = 1}}, [] {
    kv::memory_budget memory({});
    kv::shard keys(memory);
    kv::operation request(kv::action::exists, 0, 0);
    request.subject = kv::key(0, "key");
    request.options.if_absent = true;
    const auto run_at = [&](kv::wall_time now, kv::action what, kv::wall_time expires_at = 0) {
      request.what = what;
      request.argument = expires_at;
      keys.run(&request, now);
      return request.answer == kv::verdict::yes;
    };
    EXPECT(!run_at(9'000'000, kv::action::exists));
    EXPECT(run_at(1'000'000, kv::action::set, 1'060'000));
    EXPECT(!run_at(1'000'001, kv::action::set, 1'060'001));

    // Recovery drops a key that had expired by the time of some record, so it needs its value
    // again.
    request.what = kv::action::persist;
    for (const kv::wall_time logged_until : {1'000'002, 9'000'000}) {
      keys.stage(&request, 1'000'002, logged_until);
      int puts = 0;
      keys.staged().for_each([&](const auto& each) { puts += each.data_changed ? 1 : 0; });
      EXPECT_EQ(puts, logged_until == 9'000'000 ? 1 : 0);
      keys.discard();
    }
  });
}

TEST_CASE("keys that are never written again survive compaction and restarts", "[kv]") {
  const scratch_folder folder;
  for (int session = 0; session < 3; ++session) {
    const kv_server server(
        {"--dir", folder.path(), "--segment-size=4096", fmt::format("--cores={}", 1 + session)});
    on_plain_runtime([&] {
      redis_client client(server.address);
      if (session == 0) {
        client({"MSET", "cold", "1", "timed", "2", "gone", "3"});
        client({"SET", "saved", "4", "EX", "5000"});
        client({"EXPIRE", "timed", "5000"});
        client({"PERSIST", "saved"});
        client({"DEL", "gone"});
      }
      EXPECT_EQ(client({"MGET", "cold", "timed", "gone", "saved"}),
                "*4\r\n" + bulk("1") + bulk("2") + "$-1\r\n" + bulk("4"));
      EXPECT(client({"TTL", "timed"}).size() == std::string(":5000\r\n").size());
      EXPECT_EQ(client({"TTL", "saved"}), ":-1\r\n");
      const long before = log_files(folder.path()).oldest;
      while (log_files(folder.path()).oldest < before + 5)
        client({"SET", "hot", std::string(1000, 'x')});
    });
  }
}

TEST_CASE("weft-kv refuses a folder that is in use or damaged, in one line", "[kv]") {
  const scratch_folder folder;
  const auto refusal = [&](const char* extra) {
    const ending end =
        process({"weft-kv", "--backend=epoll", "--dir", folder.path(), extra}).wait();
    CHECK(end.status == 1);
    CHECK(std::ranges::count(end.err, '\n') == 1);
    return end;
  };
  kv_server server({"--dir", folder.path()});
  on_plain_runtime([&] { EXPECT_EQ(redis_client(server.address)({"SET", "a", "1"}), "+OK\r\n"); });
  CHECK(refusal("--port=0").says("is in use by another process"));
  CHECK(refusal("--memory-only").says("contradict"));
  server.child.stop(SIGINT);

  std::string bytes = folder.read("0000000000000001.log");
  bytes.back() ^= 1;
  folder.write("0000000000000001.log", bytes);
  const ending damaged = refusal("--port=0");
  CHECK((damaged.says((folder.path() / "0000000000000001.log").string()) &&
         damaged.says("--salvage-to")));
  CHECK(folder.read("0000000000000001.log") == bytes);
}

TEST_CASE("a backup of a store under load has all that was acknowledged, in whole steps", "[kv]") {
  const scratch_folder folder;
  const std::string data = folder.path() / "data";
  const kv_server server({"--dir", data, "--segment-size=4096"});
  const process load([&] {
    runtime({.cores = 1}).run([&] {
      for (redis_client client(server.address);;) {
        transact(client, {{"INCR", "a"}, {"SET", "padding", std::string(500, 'x')}, {"INCR", "b"}});
      }
    });
  });
  for (int round = 0; round < 5; ++round) {
    long acknowledged = 0;
    on_plain_runtime([&] {
      redis_client client(server.address);
      poll_until([&] {
        const words found = strings_in(client({"GET", "a"}));
        acknowledged = found.empty() ? 0 : std::stol(found[0]);
        return acknowledged > 20L * round;
      });
      EXPECT(acknowledged > 0);
    });
    const std::string copy = folder.path() / std::to_string(round);
    CHECK(process({"weft-kv", "--dir", data, "--back-up-to", copy}).wait().status == 0);
    const kv_server restored({"--dir", copy});
    on_plain_runtime([&] {
      const words found = strings_in(redis_client(restored.address)({"MGET", "a", "b"}));
      EXPECT(found.size() == 2 && found[0] == found[1] && std::stol(found[0]) >= acknowledged);
    });
  }
}

TEST_CASE("weft-kv salvages the keys of a folder that has lost a file", "[kv]") {
  const scratch_folder folder;
  const files::path data = folder.path() / "data";
  const words salvage{"weft-kv", "--dir", data, "--salvage-to", folder.path() / "saved"};
  kv_server server({"--dir", data, "--segment-size=4096"});
  on_plain_runtime([&] {
    redis_client client(server.address);
    for (const char* key : {"a", "b", "c"})
      EXPECT_EQ(client({"SET", key, std::string(4000, 'x')}), ok);
  });
  CHECK(process(salvage).wait().says("is in use"));
  server.child.stop(SIGTERM);

  files::remove(data / "0000000000000002.log");
  const ending end = process(salvage).wait();
  CHECK(end.status == 3);
  CHECK(end.out.starts_with("lost: " + (data / "0000000000000002.log").string()));
  const kv_server saved({"--dir", folder.path() / "saved"});
  on_plain_runtime([&] {
    redis_client client(saved.address);
    EXPECT(client({"EXISTS", "a", "c"}) == integer(2) && client({"DBSIZE"}) == integer(2));
  });
}

TEST_CASE("a time to live starts when its command runs, however long that has waited", "[kv]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const kv_server server({"--dir", folder.path() / "data", "--backend=epoll"}, {disk.variable()},
                         with_faulty_disk);
  on_plain_runtime([&] {
    disk.set("slow", true);
    auto ahead = spawn([&] { return redis_client(server.address)({"SET", "other", "1"}); });
    poll_until([&] { return disk.is("stalled"); });
    auto behind = spawn([&] {
      redis_client client(server.address);
      return transact(client, {{"SET", "k", "0", "PX", "20", "NX"}, {"INCR", "k"}, {"PTTL", "k"}});
    });
    sleep_for(100ms).value();
    disk.set("slow", false);
    EXPECT_EQ(behind.join(), "*3\r\n+OK\r\n:1\r\n:20\r\n");
    EXPECT_EQ(ahead.join(), ok);
  });
}

TEST_CASE("weft-kv's reads neither wait for a sync nor see what it has not finished", "[kv]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const kv_server server({"--dir", folder.path() / "data", "--backend=epoll"}, {disk.variable()},
                         with_faulty_disk);
  on_plain_runtime([&] {
    redis_client reader(server.address);
    redis_client writer(server.address);
    writer({"SET", "a", "old"});
    disk.set("slow", true);
    auto writing = spawn([&] { return writer({"SET", "a", "new"}); });
    poll_until([&] { return disk.is("stalled"); });
    EXPECT_EQ(reader({"GET", "a"}), bulk("old"));
    disk.set("failing", true);
    disk.set("slow", false);
    EXPECT(writing.join().starts_with("-MISCONF the disk failed"));
    disk.set("failing", false);
    EXPECT(writer({"DEL", "a"}).starts_with("-MISCONF the write was not made"));
    EXPECT_EQ(reader({"GET", "a"}), bulk("old"));
  });
}

}  // namespace
}  // namespace weft::test
