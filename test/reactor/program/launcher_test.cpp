// Whatever a launcher leaves behind, a program serves, logs to no wrong file, and stops.
#include <weft/core/log.hpp>
#include <weft/fs/operations.hpp>
#include <weft/net/listen_options.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/run.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/signals.hpp>
#include "support/confine.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <fstream>
#include <thread>

namespace weft::test {
namespace {

constexpr int served = 7;

/// In a child process: a program that logs a lot, dumps its fibers, serves one client, and then
/// stops itself with SIGTERM. Exits with `served` if all of that worked.
[[noreturn]] void serve_and_stop(body_ref meanwhile = [] {}) {
  const std::array arguments{"program", "--cores=2", "--port=0"};
  command_line options;
  const net::listen_options where(options, 0);
  const int status = weft::run(options, 3, arguments.data(), [&] {
    for (int line = 0; line < 300; ++line) log::info("{:1000}", line);
    blocking([] { log::info("from a plain thread"); }).value();
    ::kill(::getpid(), SIGQUIT);
    net::listener door = where.listen();
    socket_pair pair = connected_pair(door);
    pair.far.write_all("served").value();
    pair.far.close();
    const bool answered = read_to_end(pair.near) == "served";
    meanwhile();
    ::kill(::getpid(), SIGTERM);
    return !sleep_until(never) && answered ? served : 1;
  });
  log::info("after the runtime");
  ::_exit(status);
}

/// Makes standard output and error the writing end of a new pipe, and returns its reading end.
descriptor redirect_output_to_a_pipe() {
  std::array<int, 2> ends{};
  EXPECT_EQ(::pipe(ends.data()), 0);
  ::dup2(ends[1], STDOUT_FILENO);
  ::dup2(ends[1], STDERR_FILENO);
  ::close(ends[1]);
  return descriptor(ends[0]);
}

TEST_CASE("launchers: standard descriptors that were closed before the runtime", "[reactor]") {
  const scratch_folder folder;
  const ending end =
      process([&] {
        for (const int fd : {0, 1, 2}) ::close(fd);
        serve_and_stop([&] {
          const std::array<std::ofstream, 3> files{std::ofstream(folder.path() / "0"),
                                                   std::ofstream(folder.path() / "1"),
                                                   std::ofstream(folder.path() / "2")};
          log::error("not for those files");
          sleep_for(20ms).value();
          for (const int fd : {0, 1, 2}) {
            if (std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", fd)) != "/dev/null")
              ::_exit(1);
          }
        });
      }).wait();
  CHECK(end.status == served);
  CHECK((folder.read("0") + folder.read("1") + folder.read("2")).empty());
}

TEST_CASE("launchers: standard descriptors are there before main opens anything", "[reactor]") {
  const ending end =
      process({"sh", "-c", "exec \"$0\" <&- >&- 2>&-", WEFT_BUILD_DIR "/test/first-descriptor"})
          .wait();
  CHECK(end.status >= 3);
  CHECK(end.status < 100);
}

TEST_CASE("launchers: a reader of the output that has gone", "[reactor]") {
  CHECK(process([] {
          redirect_output_to_a_pipe().close();
          serve_and_stop([] { std::ignore = ::write(STDOUT_FILENO, "own", 3); });
        })
            .wait()
            .status == served);
}

TEST_CASE("launchers: a reader of the output that does not read", "[reactor]") {
  for (const int flags : {0, O_NONBLOCK}) {
    CHECK(process([flags] {
            const descriptor unread = redirect_output_to_a_pipe();
            ::fcntl(STDERR_FILENO, F_SETFL, flags);
            serve_and_stop();
          })
              .wait()
              .status == served);
  }
  CHECK(process([] {
          const descriptor unread = redirect_output_to_a_pipe();
          serve_and_stop([] { task<>().join(); });
        })
            .wait()
            .status == 128 + SIGABRT);
}

TEST_CASE("launchers: a reader of the output that is late still hears the address", "[reactor]") {
  check_succeeds([] {
    const descriptor reader = redirect_output_to_a_pipe();
    std::string text(static_cast<std::size_t>(::fcntl(reader.get(), F_GETPIPE_SZ)), 'x');
    EXPECT_EQ(::write(STDOUT_FILENO, text.data(), text.size()), std::ssize(text));
    command_line options;
    const net::listen_options where(options, 0);
    runtime({.cores = 1, .stall_after = {}}).run([&] { static_cast<void>(where.listen()); });
    while (text.find("listening on 127.0.0.1:") == std::string::npos) {
      if (!EXPECT(::read(reader.get(), text.data(), text.size()) > 0)) return;
    }
  });
}

TEST_CASE("launchers: a program that a fiber starts has the usual signals", "[reactor]") {
  check_succeeds([] {
    const std::array arguments{"program", "--cores=1"};
    for (const int signal : {SIGPIPE, SIGXFSZ}) {
      static_cast<void>(std::signal(signal, SIG_DFL));
      weft::run(2, arguments.data(), [&] {
        EXPECT_EQ(std::raise(signal), 0);
        const std::string command = fmt::format("ulimit -c 0; kill -{} $$", signal);
        // NOLINTNEXTLINE(cert-env33-c, concurrency-mt-unsafe): the child is what is tested
        const int status = *blocking([&] { return std::system(command.c_str()); });
        EXPECT(WIFSIGNALED(status));
      });
    }
  });
}

TEST_CASE("launchers: signals that are blocked or ignored", "[reactor]") {
  for (const bool blocked : {true, false}) {
    const ending end = process([blocked] {
                         sigset_t all;
                         sigfillset(&all);
                         sigdelset(&all, SIGALRM);  // the watchdog's
                         if (blocked) ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
                         for (const int signal : {SIGHUP, SIGQUIT, SIGTERM}) {
                           if (!blocked) static_cast<void>(std::signal(signal, SIG_IGN));
                         }
                         serve_and_stop([] {
                           signal_listener signals{SIGHUP};
                           ::kill(::getpid(), SIGHUP);
                           signals.receive().value();
                           poll_until([] {
                             const std::string said =
                                 fs::read_file("/proc/self/fd/2", 1 << 20).value();
                             return said.find("fiber(s) on") != std::string::npos;
                           });
                         });
                       }).wait();
    CHECK(end.status == served);
    CHECK(end.says("fiber(s) on 2 core(s)"));
  }
}

TEST_CASE("launchers: a program that meets the thread limit says so, whichever thread it lacks",
          "[reactor]") {
  NEEDS_NO_SANITIZER();  // which starts threads of its own
  for (rlim_t threads = 0; threads < 8; ++threads) {
    const ending end = process([&] {
                         drop_root();
                         lower_limit(RLIMIT_NPROC, threads);
                         const std::array arguments{"program", "--cores=1"};
                         ::_exit(weft::run(2, arguments.data(), [] { return served; }));
                       }).wait();
    CAPTURE(threads, end.err);
    if (threads > 0 && end.status == served) continue;
    CHECK(end.status == 1);
    CHECK(end.says("cannot start a"));
  }
}

TEST_CASE("launchers: as process 1 it stops, and a second signal ends it", "[reactor]") {
  NEEDS_NO_SANITIZER();  // whose thread in the child rules out a user namespace
  constexpr int no_namespace = 77;
  const auto as_process_1 = [](body_ref meanwhile) {
    return process([&] {
             if (::unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0) ::_exit(no_namespace);
             ::_exit(process([&] { serve_and_stop(meanwhile); }).wait().status);
           })
        .wait()
        .status;
  };
  const int status = as_process_1([] {
    if (::getpid() != 1) ::_exit(1);
  });
  NEEDS(status != no_namespace, "a user namespace");
  CHECK(status == served);
  const auto insist = [] {
    for (int signals = 0; signals < 10; ++signals) {
      ::kill(::getpid(), SIGINT);
      std::this_thread::sleep_for(400ms);
    }
  };
  CHECK(as_process_1(insist) == 128 + SIGINT);
}

}  // namespace
}  // namespace weft::test
