// The stall detector and the dump of fibers.
#include <weft/core/event.hpp>
#include <weft/core/scope.hpp>
#include <weft/reactor/metrics.hpp>
#include <weft/reactor/run.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/sharded.hpp>
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <dlfcn.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <thread>

namespace weft::test {
namespace {

/// In a child process, whose standard error is a file.
bool anything_reported() {
  struct stat status{};
  return ::fstat(STDERR_FILENO, &status) == 0 && status.st_size > 0;
}

[[gnu::noinline]] void compute_until_reported() {
  while (!anything_reported()) spin_for(1ms);
}

/// False if a signal has cut a wait short.
[[gnu::noinline]] bool block_until_reported() {
  while (!anything_reported()) {
    if (::poll(nullptr, 0, 200) != 0) return false;
  }
  return true;
}

[[gnu::noinline]] void wait_deep_inside(event& flag) {
  static_cast<void>(flag.wait());
}

ending with_stalls_reported(config settings, body_ref body) {
  settings.stall_after = 20ms;
  return process([&] { runtime(settings).run(body); }).wait();
}

std::size_t occurrences(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

TEST_CASE("a stall is reported with the fiber's name and backtrace, and then not for a while",
          "[reactor]") {
  for (const backend driver : backends()) {
    const ending end = with_stalls_reported({.cores = 2, .backend = driver}, [] {
      spawn({.core = 1, .name = "hog\n"}, [] {
        compute_until_reported();
        while (metrics::text().find("\nweft_stalls_total 1\n") != std::string::npos) {
          yield();
          spin_for(100ms);
        }
      }).join();
    });
    INFO(end.err);
    CHECK(end.status == 0);
    CHECK(end.says("weft: stall: fiber \"hog\\x0a\" has held core 1 for"));
    CHECK(end.says("compute_until_reported()"));
    CHECK(occurrences(end.err, "weft: stall") == 1);
  }
}

TEST_CASE("a stall in a system call is reported, and the call is not disturbed", "[reactor]") {
  const ending end = with_stalls_reported({.cores = 1}, [] {
    spawn({.name = "napper"}, [] { EXPECT(block_until_reported()); }).join();
  });
  INFO(end.err);
  CHECK(end.status == 0);
  CHECK(end.says("fiber \"napper\" has waited in the kernel on core 0"));
  CHECK(end.says("block_until_reported()"));
}

TEST_CASE("a stall names the lock that a suspended fiber of the same core holds", "[reactor]") {
  NEEDS_NO_SANITIZER();  // which have locks of their own in place of these
  const auto report_on = [](body_ref enter_and_sleep) {
    return with_stalls_reported({.cores = 2}, [&] {
      const auto first = spawn(on_core(1), enter_and_sleep);
      const auto second = spawn(on_core(1), enter_and_sleep);
      poll_until(anything_reported);
      ::_exit(0);
    });
  };
  static constexpr auto sleep = [] { return sleep_until(never).has_value(); };
  CHECK(report_on([] {
          [[maybe_unused]] static const bool slept = sleep();
        }).says("use weft::once<T>"));
  std::once_flag flag;
  CHECK(report_on([&] { std::call_once(flag, sleep); }).says("use weft::call_once()"));
  std::mutex lock;
  CHECK(report_on([&] {
          const std::lock_guard held(lock);
          sleep();
        }).says("use weft::mutex"));
}

TEST_CASE("a stall in a shard call says so", "[reactor]") {
  for (const unsigned shard : {0U, 1U}) {
    const ending end = with_stalls_reported({.cores = 2}, [shard] {
      spawn({.name = "caller"}, [shard] {
        sharded<int>().call(shard, [](int& /*own*/) { compute_until_reported(); });
      }).join();
    });
    INFO(end.err);
    CHECK(end.says(shard == 0 ? "a shard call of fiber \"caller\""
                              : "a shard call or a timer's callback has held core 1"));
  }
}

TEST_CASE("no thread of an idle runtime wakes, and a stall after that is still seen", "[reactor]") {
  const ending end =
      process([] {
        const auto switches = [] {
          std::string all;
          for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
            std::ifstream status(thread.path() / "status");
            std::string line;
            if (!std::getline(status, line) || (line.find("weft-stalls") == std::string::npos &&
                                                line.find("weft-watch") == std::string::npos))
              continue;
            while (std::getline(status, line)) all += line.starts_with("voluntary") ? line : "";
          }
          return all;
        };
        runtime cores({.cores = 2, .steal = steal_modes().back(), .stall_after = 10ms});
        cores.start();
        cores.run([] { spin_for(1ms); });
        for (std::string before; before.empty() || before != switches();) {
          before = switches();
          std::this_thread::sleep_for(200ms);
        }
        cores.run(compute_until_reported);
      }).wait();
  CHECK(end.status == 0);
  CHECK(end.says("weft: stall"));
}

TEST_CASE("a dump shows what each fiber waits for and where, while a core is stuck", "[reactor]") {
  for (const variant& each : main_variants()) {
    if (each.settings.chaos) continue;
    variant patient = each;
    patient.settings.stall_after = {};
    std::string dump;
    run(patient, [&] {
      event flag;
      std::atomic<bool> stuck{false};
      std::atomic<bool> dumped{false};
      socket_pair pair = connected_pair();
      with_scope([&](scope& fibers) {
        for (int count = 0; count < 3; ++count)
          fibers.spawn({.core = 1, .name = "waiter"}, [&] { wait_deep_inside(flag); });
        fibers.spawn({.core = 1, .name = "reader"}, [&] { read_to_end(pair.far); });
        fibers.spawn({.core = 1, .name = "hog"}, [&] {
          sleep_for(5ms).value();
          stuck = true;
          spin_until(dumped);
        });
        spawn({.core = 0, .name = "dumper"}, [&] {
          poll_until([&] { return stuck.load(); });
          fibers.spawn({.core = 1, .name = "late"}, [] {});
          dump = dump_fibers();
          dumped = true;
        }).join();
        flag.set();
        pair.near.close();
      });
      EXPECT(dumped);
    });
    INFO(dump);
    for (const char* part :
         {"weft: 9 fiber(s) on 2 core(s)", "core 1: fiber \"waiter\" (3 alike), pinned, has waited",
          "event::wait()", "wait_deep_inside()", "core 1: fiber \"reader\"",
          "receiving from a socket", "core 1: fiber \"hog\" has run for",
          "fiber \"late\", pinned, is ready"}) {
      CHECK(dump.find(part) != std::string::npos);
    }
  }
}

TEST_CASE("a dump shows the wait of the fiber that gave way to a stuck one", "[reactor]") {
  runtime cores({.cores = 1, .stall_after = {}});
  cores.start();
  std::atomic<bool> stuck{false};
  std::atomic<bool> dumped{false};
  auto parent = cores.submit({.name = "parent"}, [&] {
    spawn([&] {
      stuck = true;
      spin_until(dumped);
    }).join();
  });
  spin_until(stuck);
  const std::string dump = cores.dump_fibers();
  dumped = true;
  parent.get();
  INFO(dump);
  CHECK(dump.find("fiber \"parent\", pinned, has waited") != std::string::npos);
}

TEST_CASE("a program's own handlers get their signals, during a runtime and after it",
          "[reactor]") {
  NEEDS_NO_SANITIZER();  // which have handlers of their own
  const ending end = process([] {
                       static std::atomic<int> urgent{0};
                       static struct sigaction before{};
                       static_cast<void>(std::signal(SIGURG, [](int /*signal*/) { ++urgent; }));
                       runtime cores({.cores = 1, .stall_after = 10ms});
                       cores.run([] {
                         compute_until_reported();
                         for (::kill(::getpid(), SIGURG); urgent == 0;) yield();
                         struct sigaction own{};
                         own.sa_flags = SA_SIGINFO;
                         own.sa_sigaction = [](int signal, siginfo_t* about, void* context) {
                           std::ignore = ::write(STDERR_FILENO, "own handler", 11);
                           before.sa_sigaction(signal, about, context);
                         };
                         ::sigaction(SIGSEGV, &own, &before);
                       });
                       cores.run([] { std::ignore = std::raise(SIGSEGV); });
                     }).wait();
  CHECK(end.status == 128 + SIGSEGV);
  CHECK(occurrences(end.err, "own handler") == 1);
}

TEST_CASE("SIGQUIT dumps the fibers, and the program goes on", "[reactor]") {
  const ending end = process([] {
                       const std::array arguments{"program", "--cores=1", "--weft-stall-ms=0"};
                       EXPECT_EQ(weft::run(3, arguments.data(),
                                           [] {
                                             ::kill(::getpid(), SIGQUIT);
                                             compute_until_reported();
                                             return 7;
                                           }),
                                 7);
                     }).wait();
  INFO(end.err);
  CHECK(end.status == 0);
  CHECK(end.says("core 0: fiber \"main\" has run for"));
}

TEST_CASE("signals at a bad moment: backtraces and dumps during throws, switches and ends",
          "[reactor]") {
  for (variant each : main_variants()) {
    each.settings.stall_after = {};
    INFO(each.name());
    runtime cores(each.settings);
    cores.start();
    std::atomic<int> caught{0};
    auto busy = cores.submit({.mobility = each.mobility}, [&] {
      in_parallel(6, [&](unsigned /*index*/) {
        while (check_cancelled()) {
          auto child = spawn([] {
            // Long turns of nothing but throwing, for the signals to land in.
            for (const time_point until = now() + 3ms; now() < until;)
              EXPECT_THROWS(int, [] { throw 1; }());
            static_cast<void>(sleep_for(10us));
            throw std::range_error("mine");
          });
          caught += throws<std::range_error>([&] { child.join(); }) ? 1 : -1'000'000;
        }
      });
    });
    while (caught >= 0 && caught < 10) CHECK(cores.dump_fibers().starts_with("weft: "));
    cores.stop();
    busy.get();
    CHECK(caught >= 10);
    check_findings();
  }
}

/// Waits in the kernel, under a stack that is full of addresses in a library that comes and goes.
[[gnu::noinline]] void block_over(const void* address) {
  std::array<const void*, 500> words{};
  words.fill(address);
  asm volatile("" : : "r"(words.data()) : "memory");
  ::poll(nullptr, 0, 20);
}

TEST_CASE("dumps do no harm while fibers load and unload libraries", "[reactor]") {
  const ending end =
      process([] {
        std::atomic<const void*> inside{nullptr};
        runtime cores({.cores = 2, .stall_after = {}});
        cores.start();
        cores.submit(on_core(0), [&] {
          for (; check_cancelled(); maybe_yield()) {
            void* const library = ::dlopen(WEFT_BUILD_DIR "/test/loadable.so", RTLD_NOW);
            if (!EXPECT(library != nullptr)) return;
            inside = reinterpret_cast<const void* (*)()>(::dlsym(library, "address_in_loadable"))();
            ::dlclose(library);
          }
        });
        cores.submit(on_core(1), [&] {
          for (; check_cancelled(); yield()) block_over(inside);
        });
        for (int dumps = 0; dumps < scaled(30); ++dumps)
          EXPECT(cores.dump_fibers().starts_with("weft: "));
      }).wait();
  INFO(end.err);
  CHECK(end.status == 0);
}

#if defined(__x86_64__)
/// Its unwinding table says that its caller's frame is at an address that cannot be read.
[[gnu::naked, gnu::noinline]] void call_with_wrong_tables(void (* /*function*/)()) {
  asm(R"(
    pushq %rbx
    movl $8, %ebx
    .cfi_def_cfa %rbx, 8
    call *%rdi
    popq %rbx
    ret
  )");
}

TEST_CASE("a backtrace through wrong unwinding tables ends there, and does no harm", "[reactor]") {
  NEEDS_NO_SANITIZER();  // ThreadSanitizer blocks every signal while a handler runs
  const ending end = with_stalls_reported({.cores = 1}, [] {
    call_with_wrong_tables(compute_until_reported);
    const auto waiter =
        spawn([] { call_with_wrong_tables([] { std::ignore = sleep_until(never); }); });
    yield();
    EXPECT(dump_fibers().find("call_with_wrong_tables()") != std::string::npos);
  });
  INFO(end.err);
  CHECK(end.status == 0);
  CHECK(end.says("compute_until_reported()"));
}
#endif

}  // namespace
}  // namespace weft::test
