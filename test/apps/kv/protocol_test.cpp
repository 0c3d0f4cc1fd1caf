#include "apps/kv/support.hpp"

namespace weft::test {
namespace {

TEST_CASE("weft-kv reads inline commands and refuses bad framing as redis-server does", "[kv]") {
  const reference_server reference;
  const kv_server server({"--memory-only"});
  on_plain_runtime([&] {
    reference.await();
    for (const char* bytes :
         {"ping\n", "\r\n\n  PiNg  \t hello \r\n", "set \"a b\" 'c\\'d\\n'\r\nget \"a\\x20b\"\n",
          "echo \"\\n\\t\\q\\xzz\\\\\"\n", "echo a\"b c\"\n", "echo ''\n", "echo \"open\n",
          "echo 'a'b\n", "*0\r\n*-1\r\nping\r\n", "*x\r\n", "*1\r\n+ping\r\n", "*1\r\n$-1\r\n",
          "*1\r\n$04\r\nping\r\n", "ping\r\nquit now\r\nping\r\n",
          "*2\r\n$4\r\necho\r\n$5\r\nab"}) {
      EXPECT_EQ(exchange(connect_to(server.address), bytes),
                exchange(connect_to(reference.address), bytes));
    }
    const auto answer = [&](const std::string& bytes) {
      return exchange(connect_to(server.address), bytes);
    };
    EXPECT_EQ(answer("*1\r\n$67108865\r\n"), "-ERR Protocol error: invalid bulk length\r\n");
    EXPECT_EQ(answer("*1048577\r\n"), "-ERR Protocol error: invalid multibulk length\r\n");
    EXPECT_EQ(answer(std::string(70'000, 'x')), "-ERR Protocol error: too big inline request\r\n");
    EXPECT_EQ(answer("POST / HTTP/1.1\r\nHost: a\r\n\r\nset x 1\r\n"),
              "-ERR this port does not speak HTTP\r\n");
  });
}

TEST_CASE("weft-kv gives the same answers to commands that are split at any byte", "[kv]") {
  const kv_server server({"--memory-only", "--cores=2"});
  const std::string commands = encode({"MSET", "a", "1\r\n", "b", ""}) + "echo \"x y\"\r\n" +
                               encode({"MGET", "a", "b", "c"}) + "\nDEL a b\n";
  on_plain_runtime([&] {
    for (std::size_t split = 0; split < commands.size(); ++split) {
      net::socket client = connect_to(server.address);
      client.write_all(commands.substr(0, split)).value();
      sleep_for(500us).value();
      EXPECT_EQ(exchange(std::move(client), commands.substr(split)),
                "+OK\r\n$3\r\nx y\r\n*3\r\n$3\r\n1\r\n\r\n$0\r\n\r\n$-1\r\n:2\r\n");
    }
  });
}

TEST_CASE("weft-kv's commands over several shards are atomic to other clients", "[kv]") {
  for (const bool durable : {false, true}) {
    const scratch_folder folder;
    const kv_server server(
        {"--cores=4", "--chaos", durable ? "--dir=" + folder.path().string() : "--memory-only"});
    const words keys{"a", "b", "c", "d", "e", "f", "g", "h"};
    const auto with_keys = [&](const char* name, const std::string& value = "") {
      words command{name};
      for (const std::string& key : keys) {
        command.push_back(key);
        if (!value.empty()) command.push_back(value);
      }
      return command;
    };
    on_plain_runtime([&] {
      in_parallel(6, [&](unsigned index) {
        redis_client client(server.address);
        for (int round = 0; round < scaled(durable ? 200 : 1000); ++round) {
          if (index < 2)
            EXPECT_EQ(client(with_keys("MSET", fmt::format("{}-{}", index, round))), "+OK\r\n");
          const std::string count = client(index == 2   ? with_keys("DEL")
                                           : index == 3 ? words{"DBSIZE"}
                                                        : with_keys("EXISTS"));
          EXPECT(count == ":0\r\n" || count == ":8\r\n");
          const std::string values = client(with_keys("MGET")).substr(4);
          const std::size_t one = values.size() / keys.size();
          EXPECT_EQ(values.substr(one), values.substr(0, values.size() - one));
        }
      });
    });
  }
}

TEST_CASE("weft-kv removes keys that expire without being asked for", "[kv]") {
  const kv_server server({"--memory-only", "--cores=2"});
  on_plain_runtime([&] {
    redis_client client(server.address);
    client({"SET", "late", "1", "EX", "1000"});
    for (int key = 0; key < 500; ++key) client({"SET", std::to_string(key), "1", "PX", "20"});
    poll_until([&] { return client({"DBSIZE"}) == ":1\r\n"; });
    EXPECT_EQ(client({"GET", "499"}), "$-1\r\n");
    EXPECT_EQ(client({"GET", "late"}), bulk("1"));
  });
}

TEST_CASE("weft-kv serves a client that sends a huge pipeline before it reads", "[kv]") {
  const kv_server server({"--memory-only"});
  on_plain_runtime([&] {
    redis_client client(server.address);
    const std::string payload = patterned(10'000);
    const int count = 4000;  // far more than the kernel's buffers hold, each way
    for (int sent = 0; sent < count; ++sent) client.send({"ECHO", payload});
    for (int read = 0; read < count; ++read) EXPECT(client.reply() == bulk(payload));
  });
}

TEST_CASE("deaf or slow peer: weft-kv drops it at a deadline, in bounded memory", "[kv]") {
  const kv_server server({"--memory-only", "--timeout=1"});
  on_plain_runtime([&] {
    redis_client other(server.address);
    // It has to arrive within the same deadline, and a thousand of it must pass the memory bound.
    EXPECT_EQ(other({"SET", "big", std::string(256 << 10, 'x')}), "+OK\r\n");
    const std::size_t before = status_kib("VmHWM", server.child.id());

    net::socket slow = connect_to(server.address);
    slow.write_all("*100000\r\n").value();
    net::socket deaf = connect_to(server.address);
    std::string gets;
    for (int count = 0; count < 1000; ++count) gets += "GET big\r\n";
    for (result<void> sent = deaf.write_all(gets); sent; sent = deaf.write_all("\n")) {
      EXPECT_EQ(other({"PING"}), "+PONG\r\n");
      static_cast<void>(slow.write_all("$1\r\nx\r\n"));
      sleep_for(20ms).value();
    }
    EXPECT(read_to_end(slow).ends_with("the command took too long to arrive\r\n"));
    EXPECT(status_kib("VmHWM", server.child.id()) < before + 100'000);
  });
}

}  // namespace
}  // namespace weft::test
