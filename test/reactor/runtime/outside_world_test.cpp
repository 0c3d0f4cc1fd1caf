#include <weft/core/select.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/readiness.hpp>
#include <weft/reactor/signals.hpp>
#include "reactor/src/runtime/cpus.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <filesystem>
#include <fstream>
#include <latch>
#include <thread>

namespace weft::test {
namespace {

int pool_threads() {
  int count = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(thread.path() / "comm") >> name;
    count += name == "weft-blocking" ? 1 : 0;
  }
  return count;
}

TEST_CASE("blocking work runs on a thread that is not bound, and may borrow", "[reactor]") {
  const auto cpus = detail::allowed_cpus();
  on_all_variants([&] {
    in_parallel(6, [&](unsigned index) {
      unsigned borrowed = index;
      EXPECT(*blocking(detail::allowed_cpus) == cpus);
      EXPECT(blocking([&] { ++borrowed; }));
      EXPECT_EQ(borrowed, index + 1);
    });
    EXPECT_EQ(blocking([] { return result<int>(errc::too_long); }).error(), errc::too_long);
    EXPECT_THROWS(std::range_error, blocking([] { throw std::range_error("there"); }));
  });
}

TEST_CASE("while the pool is full the cores serve, and then its threads end", "[reactor]") {
  for (variant each : main_variants()) {
    each.settings.blocking_threads = 3;
    each.settings.blocking_keep_alive = 5ms;
    run(each, [] {
      EXPECT_EQ(pool_threads(), 0);
      std::latch release(1);
      std::atomic<int> started{0};
      auto jobs = spawn([&] {
        in_parallel(10, [&](unsigned /*index*/) {
          blocking([&] {
            ++started;
            release.wait();
          }).value();
        });
      });
      poll_until([&] { return started == 3; });

      const test_server server({}, [](net::connection& client) { client.write("served"); });
      EXPECT_EQ(exchange(server.connect(), ""), "served");
      const auto queued = with_timeout(1ms, [] { return blocking([] { EXPECT(false); }); });
      EXPECT_EQ(queued.error(), std::errc::timed_out);
      EXPECT_EQ(started.load(), 3);
      // A thread gets its name from its starter, and may begin its job before that.
      poll_until([] { return pool_threads() >= 3; });
      EXPECT_EQ(pool_threads(), 3);

      release.count_down();
      jobs.join();
      EXPECT_EQ(started.load(), 10);
      poll_until([] { return pool_threads() == 0; });
      EXPECT_EQ(*blocking([] { return 1; }), 1);
    });
  }
}

TEST_CASE("blocking work that has started is told of a cancellation, and awaited", "[reactor]") {
  on_main_variants([] {
    std::atomic<bool> started{false};
    auto fiber = spawn([&] {
      return blocking([&](const std::stop_token& stop) {
        started = true;
        while (!stop.stop_requested()) std::this_thread::yield();
        std::this_thread::sleep_for(1ms);
        return 7;
      });
    });
    poll_until([&] { return started.load(); });
    fiber.cancel();
    EXPECT_EQ(fiber.join().value(), 7);
  });
}

TEST_CASE("a fiber can wait for any descriptor", "[reactor]") {
  on_all_variants([] {
    std::array<int, 2> numbers{};
    EXPECT_EQ(::pipe2(numbers.data(), O_NONBLOCK | O_CLOEXEC), 0);
    const descriptor out(numbers[0]);
    descriptor in(numbers[1]);
    const auto soon = [](auto& wait, const descriptor& fd) {
      return with_timeout(100us, [&] { return wait(fd.get()); });
    };
    EXPECT_EQ(soon(wait_readable, out).error(), std::errc::timed_out);

    auto readers = spawn(
        [&] { in_parallel(3, [&](unsigned /*index*/) { EXPECT(wait_readable(out.get())); }); });
    std::array<char, 4096> page{};
    while (::write(in.get(), page.data(), page.size()) > 0) {
    }
    readers.join();
    EXPECT_EQ(soon(wait_writable, in).error(), std::errc::timed_out);
    auto writer = spawn([&] { return wait_writable(in.get()); });
    while (::read(out.get(), page.data(), page.size()) > 0) {
    }
    EXPECT(writer.join());

    in.close();
    EXPECT(wait_readable(out.get()));
    EXPECT(wait_readable(descriptor(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC)).get()));
    EXPECT_EQ(wait_readable(-1).error(), std::errc::bad_file_descriptor);
  });
}

TEST_CASE("signals arrive as messages, and are handled as before afterwards", "[reactor]") {
  on_main_variants([] {
    {
      const signal_listener signals{SIGUSR1, SIGHUP};
      EXPECT_EQ(with_timeout(100us, [&] { return signals.receive().error(); }),
                std::errc::timed_out);
      // Each to a thread that is running: ThreadSanitizer holds back the signals of one that waits.
      EXPECT_EQ(std::raise(SIGHUP), 0);
      EXPECT_EQ(*blocking([] { return std::raise(SIGUSR1); }), 0);
      const int first = signals.receive().value();
      const int second =
          *select(on_receive(signals.channel(), [](result<int> got) { return *got; }));
      EXPECT_EQ(first + second, SIGHUP + SIGUSR1);

      for (const int refused : {SIGHUP, SIGKILL, SIGSEGV, SIGURG, 0, NSIG}) {
        EXPECT_THROWS(std::invalid_argument, signal_listener({SIGUSR2, refused}));
      }
    }
    for (const int number : {SIGUSR1, SIGUSR2}) {
      struct sigaction present{};
      ::sigaction(number, nullptr, &present);
      EXPECT(present.sa_handler == SIG_DFL);
    }
  });
}

}  // namespace
}  // namespace weft::test
