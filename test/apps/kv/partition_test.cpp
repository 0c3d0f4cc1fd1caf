#include "kv/keys/partition.hpp"

#include "apps/kv/support.hpp"
#include "kv/keys/glob.hpp"

#include <map>
#include <random>
#include <set>

namespace weft::test {
namespace {

TEST_CASE("a partition agrees with a map while it grows, shrinks, repacks and sweeps", "[kv]") {
  kv::partition keys;
  kv::tally sums;
  std::map<std::string, std::pair<std::string, kv::wall_time>> model;
  std::mt19937 random;
  for (unsigned step = 0; step < 40'000; ++step) {
    const std::string name = std::to_string(random() % 300);
    kv::key named(0, name);
    named.position = named.position >> 26 << 26;  // so that many keys have the same tag
    const kv::entry* const found = keys.find(named);
    if ((found != nullptr) != model.contains(name) ||
        (found != nullptr && found->held().data != model[name].first)) {
      FAIL("key " << name << " at step " << step);
    }

    if (const bool filling = step / 4000 % 2 == 0; filling && random() % 4 != 0) {
      const std::size_t size = random() % 8 == 0 ? 1020 + random() % 10 : random() % 20;
      const auto& [data, expires_at] =
          model[name] = {std::string(size, static_cast<char>(step)),
                         random() % 8 == 0 ? step + 200 : kv::no_expiry};
      keys.put(named, {.data = data, .expires_at = expires_at}, 0, sums);
    } else {
      keys.erase(named, sums);
      model.erase(name);
    }
    keys.tidy();
    if (step % 500 != 0) continue;

    keys.sweep(step, sums);
    std::erase_if(model,
                  [&](const auto& each) { return kv::has_expired(each.second.second, step); });
    const auto middle = static_cast<std::uint32_t>(random() % 0xffffffff);
    std::multiset<std::string> listed;
    const auto note = [&](std::uint32_t /*tag*/, const kv::entry& each) {
      listed.emplace(each.name());
    };
    keys.for_each(0, middle, note);
    keys.for_each(middle + 1, 0xffffffff, note);
    REQUIRE(std::ranges::equal(listed, model, {}, {}, [](const auto& each) { return each.first; }));
    REQUIRE(sums.keys == std::ssize(model));
  }
}

TEST_CASE("puts that a partition has promised do not move its entries", "[kv]") {
  kv::partition keys;
  kv::tally sums;
  const kv::key old(0, "old");
  keys.put(old, {.data = "data"}, 0, sums);
  words names;
  for (int number = 0; number < 500; ++number) names.push_back(std::to_string(number));
  for (const std::string& name : names) keys.promise({0, name}, nullptr, name.size());

  const kv::entry* const before = keys.find(old);
  for (const std::string& name : names) keys.put({0, name}, {.data = name}, 0, sums);
  CHECK(keys.find(old) == before);
  CHECK(keys.size() == 501);
}

TEST_CASE("the order of weft-kv's keys cannot be known in advance", "[kv]") {
  words fill{"MSET"};
  for (int key = 0; key < 30; ++key) fill.insert(fill.end(), {std::to_string(key), ""});
  std::set<words> orders;
  for (int start = 0; start < 2; ++start) {
    const kv_server server({"--memory-only"});
    on_plain_runtime([&] {
      redis_client client(server.address);
      EXPECT_EQ(client(fill), ok);
      orders.insert(strings_in(client({"KEYS", "*"})));
    });
  }
  CHECK(orders.size() == 2);
}

TEST_CASE("a pattern with many stars takes no exponential time", "[kv]") {
  std::string stars;
  for (int count = 0; count < 100; ++count) stars += "a*";
  CHECK(kv::matches_glob(stars, std::string(1000, 'a')));
  CHECK(!kv::matches_glob(stars + "b", std::string(1000, 'a')));
}

TEST_CASE("SCAN gives each lasting key once, while others come and go", "[kv]") {
  for (const char* cores : {"--cores=1", "--cores=3"}) {
    in_memory_and_on_disk({cores}, [](const words& options) {
      const kv_server server(options);
      on_plain_runtime([&] {
        redis_client client(server.address);
        constexpr int lasting = 5000;
        words fill{"MSET"};
        for (int key = 0; key < lasting; ++key)
          fill.insert(fill.end(), {fmt::format("kept{}", key), ""});
        client(fill);

        std::multiset<std::string> seen;
        std::string cursor = "0";
        int calls = 0;
        do {
          // In one pipeline with the writes, so that SCAN also meets them while they are staged.
          words churn{calls / 20 % 2 == 0 ? "MSET" : "DEL"};
          for (int key = 0; key < 300; ++key) {
            churn.insert(churn.end(), {fmt::format("other{}:{}", calls % 20, key), "x"});
          }
          client.send(churn);
          client.send({"SET", fmt::format("kept{}", calls), "again"});
          client.send({"SCAN", cursor, "MATCH", "kept*", "COUNT", "100"});
          client.reply();
          client.reply();
          const words reply = strings_in(client.reply());
          cursor = reply.at(0);
          EXPECT(reply.size() < 300);
          seen.insert(reply.begin() + 1, reply.end());
        } while (++calls < 1000 && cursor != "0");
        EXPECT_EQ(cursor, "0");
        EXPECT_EQ(seen.size(), lasting);
        EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), lasting);

        client({"FLUSHALL"});
        client({"MSET", "a", "", "b", "", "c", ""});
        const words few = strings_in(client({"SCAN", "0"}));
        EXPECT(few.size() == 4 && few[0] == "0");
      });
    });
  }
}

}  // namespace
}  // namespace weft::test
