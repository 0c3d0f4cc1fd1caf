// weft-kv against redis-server: the same commands must get the same replies.
#include "apps/kv/support.hpp"

#include <random>
#include <sstream>

namespace weft::test {
namespace {

using namespace std::string_literals;

class random_commands {
 public:
  explicit random_commands(unsigned seed) : random_(seed) {}

  words next() {
    // In a form, K is a key, V a value, N a number, T a time to live, A a date, D a database, and P
    // a pattern that at most one key matches.
    // clang-format off
    static const std::vector<words> common{
        {"GET", "K"}, {"SET", "K", "V"}, {"SET", "K", "V", "NX"}, {"SET", "K", "V", "XX"},
        {"SET", "K", "V", "EX", "T"}, {"SET", "K", "V", "nx", "PX", "T"},
        {"SET", "K", "V", "EX", "T", "PX", "T"}, {"SET", "K", "V", "NX", "XX"},
        {"SET", "K", "V", "ex", "T", "XX", "EX", "T"}, {"SET", "K", "V", "get"},
        {"SET", "K", "V", "NX", "GET"}, {"SET", "K", "V", "GET", "XX", "KeepTTL"},
        {"SET", "K", "V", "KEEPTTL"}, {"SET", "K", "V", "KEEPTTL", "EX", "T"},
        {"SET", "K", "V", "PX", "T", "KEEPTTL"}, {"SET", "K", "V", "EXAT", "A"},
        {"SET", "K", "V", "PXAT", "4102444800000"}, {"SET", "K", "V", "EXAT", "A", "EX", "T"},
        {"SETEX", "K", "T", "V"}, {"PSETEX", "K", "T", "V"}, {"SETNX", "K", "V"},
        {"GETSET", "K", "V"}, {"GETDEL", "K"}, {"DEL", "K"}, {"DEL", "K", "K", "K"},
        {"UNLINK", "K", "K"}, {"EXISTS", "K", "K", "K"}, {"TYPE", "K"},
        {"INCR", "K"}, {"DECR", "K"}, {"INCRBY", "K", "N"}, {"DECRBY", "K", "N"},
        {"MGET", "K", "K", "K", "K"}, {"MSET", "K", "V", "K", "V", "K", "V"},
        {"EXPIRE", "K", "T"}, {"EXPIRE", "K", "T", "NX"}, {"PEXPIRE", "K", "T"},
        {"PEXPIRE", "K", "T", "xx"}, {"EXPIRE", "K", "T", "NX", "GT"},
        {"EXPIRE", "K", "T", "GT", "LT"}, {"EXPIREAT", "K", "A"}, {"EXPIREAT", "K", "A", "GT"},
        {"EXPIREAT", "K", "A", "LT"}, {"EXPIREAT", "K", "A", "XX", "LT"},
        {"PEXPIREAT", "K", "4102444800000", "GT"}, {"TTL", "K"}, {"PTTL", "K"}, {"PERSIST", "K"},
        {"GETEX", "K", "ex", "1000000"}, {"GETEX", "K", "PERSIST"}, {"GETEX", "K", "EXAT", "4102444800"},
        {"STRLEN", "K"}, {"DBSIZE"}, {"KEYS", "P"}, {"SCAN", "0", "MATCH", "P", "COUNT", "1000"},
        {"SCAN", "0", "count", "1000", "TYPE", "string", "MATCH", "P"},
        {"PING"}, {"PING", "V"}, {"ECHO", "V"},
        {"MULTI"}, {"MULTI"}, {"MULTI"}, {"EXEC"}, {"EXEC"}, {"EXEC"}, {"EXEC"}, {"EXEC"}, {"EXEC"},
        {"WATCH", "K"}, {"WATCH", "K", "K"}};
    static const std::vector<words> rare{
        {"NOSUCH", "V", "K", "V"}, {"DISCARD"}, {"UNWATCH"}, {"SELECT", "D"}, {"SELECT", "D"},
        {"FLUSHDB"}, {"FLUSHDB", "async"}, {"FLUSHALL"}, {"FLUSHALL", "SYNC"},
        {"HELLO"}, {"HELLO", "2"}, {"HELLO", "3"}, {"HELLO", "3", "SETNAME", "name"}, {"HELLO", "N"},
        {"HELLO", "3", "AUTH", "default", "x"}, {"HELLO", "2", "AUTH", "other", "x"},
        {"CLIENT", "SETNAME", "K"}, {"CLIENT", "getname"}, {"CLIENT", "NOSUCH"},
        {"SCAN", "x"}, {"SCAN", "0", "COUNT", "0"}, {"SCAN", "0", "COUNT", "1000", "TYPE", "list"},
        {"CONFIG", "GET", "databases"}, {"INFO", "nosuch"}};
    static const words keys{
        "a", "b", "c", "A", "", "{t}1", "{t}2", "k\r\n\0y"s, "long" + std::string(99, 'k')};
    static const words numbers{"0", "1", "-1", "42", "007", "+1", " 1", "1.5", "-0", "", "x",
        "9223372036854775807", "-9223372036854775808", "9223372036854775808"};
    static const words texts{"text", "a\0b\r\n"s, patterned(40), patterned(513), patterned(1025),
        patterned(20'000)};
    static const words times{"1000000", "2000000", "1000000", "0", "-5", "x", "9223372036854775807"};
    static const words dates{"4102444800", "4202444800", "4302444800", "0", "9223372036854775807"};
    static const words databases{"0", "0", "1", "15", "16", "-1", "x", "9223372036854775807"};
    static const words patterns{"a", "[A]", "*1", "lo*k", "k???y", "\\b", "[^a-bA]", "none*"};
    // clang-format on

    words command = pick(random_() % 10 == 0 ? rare : common);
    for (std::string& word : command) {
      if (word == "V")
        word = pick(random_() % 2 == 0 ? numbers : texts);
      else if (word == "K")
        word = pick(keys);
      else if (word == "N")
        word = pick(numbers);
      else if (word == "T")
        word = pick(times);
      else if (word == "A")
        word = pick(dates);
      else if (word == "D")
        word = pick(databases);
      else if (word == "P")
        word = pick(patterns);
    }
    // Redis does the first options of a HELLO that has a bad one, where weft-kv does none.
    // It also checks GETEX's time only if the key exists.
    const bool may_be_spoiled =
        (command[0] != "HELLO" || command.size() < 3) && command[0] != "GETEX";
    if (may_be_spoiled && random_() % 40 == 0 && command.size() > 1 && command[0] != "INFO") {
      command.pop_back();
    } else if (may_be_spoiled && random_() % 40 == 0) {
      command.emplace_back("extra");
    }
    for (char& letter : command[0])
      letter = static_cast<char>(letter | (random_() % 2 == 0 ? 0x20 : 0));
    return command;
  }

 private:
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  std::mt19937 random_;
};

/// The two servers are not asked at the same instant. No sum of the test's numbers is in this
/// range.
bool same_time_to_live(const std::string& ours, const std::string& theirs) {
  if (!ours.starts_with(':') || !theirs.starts_with(':')) return false;
  const long left = std::stol(theirs.substr(1));
  if (left < 900 || left > 1'000'000'000'000'000) return false;
  const long allowed = left < 100'000 ? 100 : 100'000;
  return std::stol(ours.substr(1)) > left - allowed && std::stol(ours.substr(1)) < left + allowed;
}

bool same_reply(const std::string& ours, const std::string& theirs) {
  if (ours == theirs) return true;
  std::istringstream our_lines(ours);
  std::istringstream their_lines(theirs);
  int own_lines = 0;  // of HELLO, in which each server has its own version and id
  for (std::string our, their; std::getline(their_lines, their);) {
    if (!std::getline(our_lines, our)) return false;
    if (own_lines-- <= 0 && our != their && !same_time_to_live(our, their)) return false;
    if (their == "version\r") own_lines = 2;
    if (their == "id\r") own_lines = 1;
  }
  return our_lines.peek() == std::char_traits<char>::eof();
}

/// A connection to each server.
struct client_pair {
  client_pair(const kv_server& server, const reference_server& reference)
      : ours(server.address), theirs(reference.address) {}

  /// Sends them as one pipeline. False if any replies differ.
  bool agree_on(const std::vector<words>& commands) {
    for (const words& command : commands) {
      ours.send(command);
      theirs.send(command);
    }
    return std::ranges::all_of(commands, [this](const words& command) {
      const std::string reply = ours.reply();
      const std::string expected = theirs.reply();
      return expect(
          same_reply(reply, expected),
          fmt::format("{:.200} gives {:.300} and not {:.300}", encode(command), expected, reply),
          __FILE__, __LINE__);
    });
  }

  redis_client ours;
  redis_client theirs;
};

TEST_CASE("weft-kv answers random commands as redis-server does, in both protocols", "[kv]") {
  const reference_server reference;
  unsigned seed = 0;
  for (const variant& each : main_variants()) {
    const scratch_folder folder;
    words options = each.flags();
    options.push_back(each.mobility == mobile ? "--dir=" + folder.path().string()
                                              : "--memory-only");
    kv_server server(options);
    INFO(each.name() << ", seed " << ++seed);
    on_plain_runtime([&] {
      reference.await();
      // The second client changes keys that the first one watches, and the other way round.
      client_pair first(server, reference);
      client_pair second(server, reference);
      bool agreed = second.agree_on({{"FLUSHALL"}, {"HELLO", "3"}});
      random_commands commands(seed);
      for (int round = 0; agreed && round < scaled(400); ++round) {
        std::vector<words> pipeline(static_cast<std::size_t>(1 + round % 29));
        for (words& command : pipeline) command = commands.next();
        agreed = (round % 2 == 0 ? first : second).agree_on(pipeline);
      }
    });
    CHECK(server.child.stop(SIGTERM).status == 0);
  }
}

TEST_CASE("weft-kv treats times that have passed as redis-server does", "[kv]") {
  const reference_server reference;
  in_memory_and_on_disk({}, [&](const words& options) {
    const kv_server server(options);
    on_plain_runtime([&] {
      reference.await();
      client_pair both(server, reference);
      // clang-format off
      both.agree_on({{"FLUSHALL"}, {"SET", "a", "1"}, {"SET", "a", "2", "EXAT", "5", "GET"}, {"GET", "a"},
                     {"SET", "a", "1"}, {"EXPIRE", "a", "5000", "GT"}, {"EXPIRE", "a", "5000", "LT"},
                     {"EXPIRE", "a", "4000", "GT"}, {"PEXPIRE", "a", "9000000", "GT"}, {"TTL", "a"},
                     {"EXPIRE", "a", "-1", "GT"}, {"EXPIRE", "a", "-1", "LT"}, {"EXISTS", "a"},
                     {"SET", "a", "1"}, {"PEXPIREAT", "a", "-9223372036854775808"}, {"EXISTS", "a"}});
      // clang-format on

      // A key that expires while it is watched has changed. One that had expired before has not.
      both.agree_on({{"SET", "early", "1", "PXAT", "5"}, {"WATCH", "early"}, {"MULTI"}, {"EXEC"}});
      both.agree_on({{"SET", "late", "1", "PX", "500"}, {"WATCH", "late"}});
      const bool watched_alive = both.ours({"EXISTS", "late"}) == integer(1) &&
                                 both.theirs({"EXISTS", "late"}) == integer(1);
      sleep_for(510ms).value();
      if (watched_alive) both.agree_on({{"MULTI"}, {"SET", "a", "1"}, {"EXEC"}, {"GET", "a"}});
    });
  });
}

TEST_CASE("weft-kv matches random patterns as redis-server does", "[kv]") {
  const reference_server reference;
  const kv_server server({"--memory-only", "--cores=3"});
  on_plain_runtime([&] {
    reference.await();
    client_pair both(server, reference);
    std::mt19937 random;
    const auto text_from = [&](std::string_view letters, std::size_t longest) {
      std::string text(1 + random() % longest, ' ');
      for (char& each : text) each = letters[random() % letters.size()];
      return text;
    };
    for (int count = 0; count < 100; ++count)
      both.agree_on({{"SET", text_from("abc-]\\^*", 4), ""}});
    for (int count = 0; count < scaled(3000); ++count) {
      const words command{"KEYS", text_from("abc**??[[]]^-\\", 6)};
      words ours = strings_in(both.ours(command));
      words theirs = strings_in(both.theirs(command));
      std::ranges::sort(ours);
      std::ranges::sort(theirs);
      expect(ours == theirs, "the same keys match " + command[1], __FILE__, __LINE__);
    }
  });
}

}  // namespace
}  // namespace weft::test
