#include "apps/kv/support.hpp"

namespace weft::test {
namespace {

TEST_CASE("a transaction is atomic to other clients, and loses none of their writes", "[kv]") {
  in_memory_and_on_disk({"--cores=4", "--chaos"}, [](const words& options) {
    const kv_server server(options);
    const words accounts{"a", "b", "c", "d", "e", "f"};
    const int rounds = scaled(300);
    on_plain_runtime([&] {
      in_parallel(6, [&](unsigned index) {
        redis_client client(server.address);
        for (int round = 0; round < rounds; ++round) {
          if (index < 2) {
            const std::size_t from = (index + static_cast<unsigned>(round)) % accounts.size();
            EXPECT(
                transact(client, {{"DECRBY", accounts[from], "7"},
                                  {"INCR", "count"},
                                  {"INCRBY", accounts[(from + 1 + index) % accounts.size()], "7"}})
                    .starts_with("*3\r\n"));
          } else if (index < 4) {
            client.send({"INCR", "count"});
            client.send({"INCR", "more"});
            EXPECT(client.reply().starts_with(':') && client.reply().starts_with(':'));
          } else {
            long total = 0;
            for (const std::string& each :
                 strings_in(client({"MGET", "a", "b", "c", "d", "e", "f"}))) {
              total += std::stol(each);
            }
            EXPECT_EQ(total, 0);
          }
        }
      });
      EXPECT(strings_in(redis_client(server.address)({"MGET", "count", "more"})) ==
             words{std::to_string(4 * rounds), std::to_string(2 * rounds)});
    });
  });
}

TEST_CASE("WATCH makes read, change and write safe among many clients", "[kv]") {
  in_memory_and_on_disk({"--cores=3", "--chaos"}, [](const words& options) {
    const kv_server server(options);
    const int rounds = scaled(100);
    on_plain_runtime([&] {
      redis_client(server.address)({"SET", "count", "0"});
      in_parallel(5, [&](unsigned index) {
        redis_client client(server.address);
        for (int done = 0; done < rounds;) {
          if (index == 0) {
            done += client({"INCR", "count"}).starts_with(':') ? 1 : 0;
            continue;
          }
          client({"WATCH", "other", "count"});
          const long seen = std::stol(strings_in(client({"GET", "count"})).at(0));
          const std::string reply = transact(client, {{"SET", "count", std::to_string(seen + 1)}});
          EXPECT(reply == "*1\r\n+OK\r\n" || reply == "*-1\r\n");
          done += reply == "*-1\r\n" ? 0 : 1;
        }
        client({"WATCH", "count"});  // and it leaves with the watch in place
      });
      EXPECT_EQ(redis_client(server.address)({"INCR", "count"}), integer(5 * rounds + 1));
    });
  });
}

TEST_CASE("a transaction that is discarded, spoiled, aborted or cut off has no effect", "[kv]") {
  in_memory_and_on_disk({}, [](const words& options) {
    const kv_server server(options);
    on_plain_runtime([&] {
      redis_client client(server.address);
      exchange(connect_to(server.address), "MULTI\nSET a 1\nDISCARD\nMULTI\nSET b 1\n");
      EXPECT(
          transact(client, {{"SET", "c", "1"}, {"HSET", "d", "x", "1"}}).starts_with("-EXECABORT"));

      client({"WATCH", "w"});
      client({"SET", "w", "1"});
      EXPECT_EQ(transact(client, {{"SELECT", "1"}, {"HELLO", "3"}, {"SET", "e", "1"}}), "*-1\r\n");
      EXPECT_EQ(client({"MGET", "w", "e"}), "*2\r\n" + bulk("1") + null_bulk);
      EXPECT_EQ(client({"INFO", "keyspace"}),
                bulk("# Keyspace\r\ndb0:keys=1,expires=0,avg_ttl=0\r\n"));
    });
  });
}

TEST_CASE("databases and flushes are as they were after a restart with other cores", "[kv]") {
  const scratch_folder folder;
  for (const int cores : {4, 1, 3}) {
    const kv_server server(
        {"--dir", folder.path(), "--segment-size=4096", fmt::format("--cores={}", cores)});
    on_plain_runtime([&] {
      redis_client client(server.address);
      if (cores == 4) {
        std::vector<words> commands;
        for (const char* database : {"0", "1", "15"}) {
          commands.push_back({"SELECT", database});
          for (int key = 0; key < 20; ++key)
            commands.push_back({"SET", std::to_string(key), database});
        }
        transact(client, commands);
        commands = {{"SELECT", "1"}, {"SET", "undone", "x"}, {"FLUSHDB"}};
        for (int key = 0; key < 10; ++key) commands.push_back({"SET", std::to_string(key), "new"});
        transact(client, commands);
      }
      for (const auto& [database, size, data] :
           {std::tuple("0", 20, "0"), std::tuple("1", 10, "new"), std::tuple("15", 20, "15")}) {
        client({"SELECT", database});
        EXPECT_EQ(client({"DBSIZE"}), integer(size));
        EXPECT_EQ(client({"GET", "7"}), bulk(data));
      }
      // The second run compacts all of that, so the third reads the copies.
      client({"SELECT", "2"});
      while (cores == 1 && log_files(folder.path()).oldest < 5)
        client({"SET", "hot", std::string(1000, 'x')});
    });
  }
}

}  // namespace
}  // namespace weft::test
