// A call that is made where it cannot be stops the program with a message that names that call, and
// not something inside it.
#include <weft/weft.hpp>
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <tuple>

namespace weft::test {
namespace {

/// Things to misuse. They are made in a fiber.
struct props {
  explicit props(const std::filesystem::path& where) : folder(where) {}

  std::filesystem::path folder;
  sharded<int> shards;
  std::unique_ptr<sharded<int>> more_shards = std::make_unique<sharded<int>>();
  partitioned<int> parts;
  std::unique_ptr<partitioned<int>> more_parts = std::make_unique<partitioned<int>>();
  net::listener door = net::listen("127.0.0.1:0");
  socket_pair pair = connected_pair(door);
  net::connection stream{std::move(pair.far)};
  net::datagram_socket datagrams =
      net::datagram_socket::bind(net::address::parse("127.0.0.1:0").value()).value();
  fs::file data = fs::file::open(folder / "data", fs::mode::create).value();
  std::optional<fs::append_log> log = fs::append_log::open(folder / "log", [](auto) {}).value();
  std::array<char, 1> byte{};
};

struct misuse {
  const char* named;
  void (*commit)(props& at);
};

#define MISUSE(named, ...)                                                    \
  misuse {                                                                    \
    named, []([[maybe_unused]] props& at) { static_cast<void>(__VA_ARGS__); } \
  }

constexpr auto nothing = [](auto&&... /*unused*/) {};

const std::array misuses{
    MISUSE("with_timeout()", with_timeout(1s, nothing)),
    MISUSE("with_deadline()", with_deadline(never, nothing)),
    MISUSE("current_deadline()", current_deadline()),
    MISUSE("sleep_for()", sleep_for(1ms)),
    MISUSE("interval::tick()", interval(1ms).tick()),
    MISUSE("with_scope()", with_scope(nothing)),
    MISUSE("wait_all()", wait_all(nothing)),
    MISUSE("wait_first()", wait_first(nothing)),
    MISUSE("parallel_for()", parallel_for(1, nothing)),
    MISUSE("task_set", task_set<>()),
    MISUSE("mutex::lock()", mutex().lock()),
    MISUSE("shared_mutex::lock_shared()", shared_mutex().lock_shared()),
    MISUSE("semaphore::acquire()", semaphore(1).acquire()),
    MISUSE("once::get()", once<int>().get([] { return 1; })),
    MISUSE("making a sharded<T>", sharded<int>()),
    MISUSE("destroying a sharded<T>", at.more_shards.reset()),
    MISUSE("sharded::call()", at.shards.call(0, nothing)),
    MISUSE("call_all()", at.shards.call_all(nothing)),
    MISUSE("call_in_fiber()", at.shards.call_in_fiber(0, nothing)),
    MISUSE("making a partitioned<T>", partitioned<int>()),
    MISUSE("destroying a partitioned<T>", at.more_parts.reset()),
    MISUSE("partitioned::call()", at.parts.call(0, nothing)),
    MISUSE("partitioned::read()", at.parts.read(0, nothing)),
    MISUSE("partitioned::call_all()", at.parts.call_all(nothing)),
    MISUSE("blocking()", blocking([] {})),
    MISUSE("wait_readable()", wait_readable(0)),
    MISUSE("making a signal_listener", signal_listener{SIGHUP}),
    MISUSE("dump_fibers()", dump_fibers()),
    MISUSE("socket::read_some()", at.pair.near.read_some(at.byte)),
    MISUSE("socket::write_all()", at.pair.near.write_all("x")),
    MISUSE("listener::accept()", at.door.accept()),
    MISUSE("net::connect()", net::connect("localhost:1")),
    MISUSE("resolve()", net::resolve("localhost:1")),
    MISUSE("datagram_socket::receive_from()", at.datagrams.receive_from(at.byte)),
    MISUSE("connection::read_line()", at.stream.read_line(1)),
    MISUSE("connection::fill()", at.stream.fill()),
    MISUSE("connection::flush()", at.stream.write("x") && at.stream.flush()),
    MISUSE("connection::write()", at.stream.write(std::string(100'000, 'x'))),
    MISUSE("serve()", net::serve(std::move(at.door), {}, nothing)),
    MISUSE("file::open()", fs::file::open(at.folder)),
    MISUSE("file::read()", at.data.read(at.byte)),
    MISUSE("file::sync()", at.data.sync()),
    MISUSE("file::close()", at.data.close()),
    MISUSE("fs::read_file()", fs::read_file(at.folder / "data", 1)),
    MISUSE("fs::replace_file()", fs::replace_file(at.folder / "data", "x")),
    MISUSE("append_log::append()", at.log->append("x")),
    MISUSE("destroying an append_log", at.log.reset()),
};

[[gnu::noinline]] void make_the_mistake(const misuse& chosen, props& at) {
  chosen.commit(at);
  asm volatile("");  // keeps this frame in the backtrace
}

TEST_CASE("a misuse's message names what the user wrote, with a backtrace", "[reactor]") {
  for (const misuse& each : misuses) {
    // Under a sanitizer each backtrace takes seconds, and all of them take the same path.
    if (sanitized() && (&each - misuses.data()) % 8 != 0) continue;
    for (const bool in_call : {true, false}) {
      const scratch_folder folder;
      const ending end =
          process([&] {
            runtime({.cores = 2, .stall_after = {}}).run([&] {
              props at(folder.path());
              const auto mistake = [&](auto&... /*shard*/) { make_the_mistake(each, at); };
              in_call ? at.shards.call(1, mistake) : blocking([&] { mistake(); }).value();
            });
          }).wait();
      INFO(fmt::format("{} gave: {}", each.named, end.err));
      CHECK(end.status == 128 + SIGABRT);
      const std::size_t start = end.err.rfind("weft: ");
      CHECK(end.err.find(each.named, start) <
            end.err.find(in_call ? " needs a fiber" : " was used on", start));
      CHECK(end.says("make_the_mistake()"));
    }
  }
}

TEST_CASE("a misuse on the smallest stack is reported too", "[reactor]") {
  NEEDS_NO_SANITIZER();  // whose frames are several times as large
  check_panics("weft::test::",
               [] { spawn({.stack_size = smallest_stack}, [] { task<>().join(); }).join(); });
}

}  // namespace
}  // namespace weft::test
