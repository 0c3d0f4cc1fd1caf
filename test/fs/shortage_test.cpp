// Files and the log while no thread can be started, and while no memory can be had.
#include <weft/fs/file.hpp>
#include <weft/fs/operations.hpp>
#include "log_support.hpp"
#include "support/confine.hpp"
#include "support/io_fault.hpp"

#include <sys/resource.h>
#include <atomic>
#include <cstdlib>
#include <new>
#include <optional>

#if !WEFT_SANITIZED

namespace {
/// How many more times `new` succeeds. Negative for no limit.
std::atomic<long> allocations_left{-1};
}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  long left = allocations_left.load(std::memory_order_relaxed);
  while (left > 0 && !allocations_left.compare_exchange_weak(left, left - 1)) {
  }
  void* const memory = left == 0 ? nullptr : std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}

[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

#endif

namespace weft::test {
namespace {

/// While one lives, a process that is not root's can start no thread.
class no_more_threads {
 public:
  no_more_threads() noexcept {
    ::getrlimit(RLIMIT_NPROC, &before_);
    const rlimit none{0, before_.rlim_max};
    ::setrlimit(RLIMIT_NPROC, &none);
  }
  no_more_threads(const no_more_threads&) = delete;
  no_more_threads& operator=(const no_more_threads&) = delete;
  ~no_more_threads() { ::setrlimit(RLIMIT_NPROC, &before_); }

 private:
  rlimit before_{};
};

TEST_CASE("files and the log go on at the thread limit, however long they were idle", "[fs]") {
  for (const backend driver : backends()) {
    const scratch_folder folder;
    std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
    check_succeeds([&] {
      drop_root();
      runtime({.cores = 1, .backend = driver, .blocking_keep_alive = 1ms}).run([&] {
        opened_log opened(folder);
        const auto data = fs::file::open(folder.path() / "file", fs::mode::create).value();
        sleep_for(30ms).value();
        const no_more_threads limit;
        EXPECT(data.write_at(0, "x") && data.sync());
        EXPECT(opened.log->append("x") && opened.log->start_segment() &&
               opened.log->drop_oldest_segment());
        EXPECT(fs::replace_file(folder.path() / "other", "x"));
      });
    });
  }
}

TEST_CASE("a sync that found no thread is not a failed sync", "[fs]") {
  const scratch_folder folder;
  std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
  check_succeeds([&] {
    drop_root();
    // They are opened in another runtime, so that the second has no thread for files yet.
    constexpr config settings{.cores = 1, .backend = backend::epoll};
    std::optional<opened_log> opened;
    fs::file data;
    fs::file closed_early;
    runtime(settings).run([&] {
      opened.emplace(folder);
      data = fs::file::open(folder.path() / "file", fs::mode::create).value();
      closed_early = fs::file::open(folder.path() / "file").value();
    });
    runtime(settings).run([&] {
      fs::append_log& log = *opened.value().log;  // NOLINT(bugprone-unchecked-optional-access)
      {
        const no_more_threads limit;
        EXPECT_EQ(data.sync().error(), std::errc::resource_unavailable_try_again);
        EXPECT_EQ(log.append("refused").error(), std::errc::resource_unavailable_try_again);
        EXPECT(!log.start_segment() && !log.broken() && closed_early.close());
      }
      EXPECT(data.write("x") && data.sync() && log.append("kept"));
      opened.reset();
      EXPECT(opened_log(folder).found == records{"kept"});
    });
  });
}

#if !WEFT_SANITIZED

/// Runs `work` with memory for that many allocations. Gives nothing if it throws `std::bad_alloc`.
std::optional<bool> with_memory_for(long allocations, detail::function_ref<bool()> work) {
  std::optional<bool> succeeded;
  allocations_left = allocations;
  try {
    succeeded = work();
  } catch (const std::bad_alloc&) {
  }
  allocations_left = -1;
  return succeeded;
}

TEST_CASE("running out of memory at any allocation leaves the log consistent", "[fs]") {
  const scratch_folder folder;
  const auto data = folder.path() / "log";
  run({{.cores = 1}}, [&] {
    std::optional<fs::append_log> log;
    const auto open = [&] {
      log.emplace(fs::append_log::open(data, [](std::string_view /*record*/) {}).value());
      return true;
    };
    restore(data, old_folder());
    records held = opened_log(data).found;
    restore(data, old_folder());
    long needed = 0;
    while (!with_memory_for(needed, open)) ++needed;
    EXPECT(needed > 10);
    if (!log) return;

    for (long allocations = 0; allocations < 6; ++allocations) {
      const std::string record = numbered_record(allocations);
      const auto append = [&] { return log->append(record).has_value(); };
      if (with_memory_for(allocations, append) == true) held.push_back(record);
      {
        const io_fault full(io_step::write, ENOSPC);
        EXPECT(with_memory_for(allocations, append) != true);
      }
      for (int again = 0; again < 3; ++again) {
        with_memory_for(allocations, [&] { return log->start_segment().has_value(); });
      }
      EXPECT(!log->broken());
    }
    log->read_oldest_segment([&](std::string_view /*record*/) { held.erase(held.begin()); })
        .value();
    EXPECT(with_memory_for(0, [&] { return log->drop_oldest_segment().has_value(); }) == true);
    EXPECT(with_memory_for(0, [&] { return log.reset(), true; }) == true);
    EXPECT(opened_log(data).found == held);
  });
}

TEST_CASE("a log is closed even if there is no memory to shield that from cancellation", "[fs]") {
  const scratch_folder folder;
  run({{.cores = 1}}, [&] {
    std::optional<opened_log> opened(folder);
    opened->log->append("last").value();
    // Each level takes one of the blocks that the core keeps for shields, until none is left.
    const auto close_at_the_bottom = [&](const auto& deeper) -> void {
      try {
        const shield level;
        deeper(deeper);
      } catch (const std::bad_alloc&) {
        opened.reset();
      }
    };
    EXPECT(with_memory_for(0, [&] { return close_at_the_bottom(close_at_the_bottom), true; }) ==
           true);
    const std::string bytes = folder.read("log/0000000000000001.log");
    folder.write("log/0000000000000001.log", bytes.substr(0, bytes.size() - 1));
    EXPECT_EQ(opened_log(folder).log.error(), errc::damaged);
  });
}

TEST_CASE("appenders that run out of memory do not hold up the others", "[fs]") {
  const scratch_folder folder;
  run({{.cores = 1}}, [&] {
    std::size_t appended = 0;
    for (long allocations = 0; allocations < 12; ++allocations) {
      opened_log opened(folder);
      EXPECT_EQ(opened.found.size(), appended);
      const std::string record = numbered_record(allocations);
      // In every other round the write fails too, when no memory is left to describe that.
      std::optional<io_fault> full;
      if (allocations % 2 == 1) full.emplace(io_step::write, ENOSPC);
      unsigned arrived = 0;
      unsigned finished = 0;
      in_parallel(6, [&](unsigned /*index*/) {
        if (++arrived == 6) allocations_left = allocations;
        while (arrived < 6) yield();
        try {
          if (opened.log->append(record)) ++appended;
        } catch (const std::bad_alloc&) {
        }
        if (++finished == 6) allocations_left = -1;
        while (finished < 6) sleep_for(100us).value();
      });
    }
    EXPECT(appended > 0);
  });
}

#endif

}  // namespace
}  // namespace weft::test
