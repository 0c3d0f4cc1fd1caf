#include <weft/fs/append_log.hpp>
#include <weft/fs/file.hpp>
#include <weft/net/datagram_socket.hpp>
#include <weft/reactor/readiness.hpp>
#include <weft/reactor/runtime.hpp>
#include "support/churn.hpp"
#include "support/faulty_ring.hpp"
#include "support/io_fault.hpp"
#include "support/modes.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"

namespace weft::test {
namespace {

/// The best rung that this kernel has. `v5_10` without io_uring.
linux_version native_rung() {
  if (backends().front() != backend::uring) return linux_version::v5_10;
  runtime({.cores = 1}).run([] {});
  return take_ring_sightings().flags_of_last_ring;
}

std::vector<variant> ring_variants() {
  if (!has_io_uring()) skip("io_uring");
  std::vector<variant> variants = main_variants();
  std::erase_if(variants,
                [](const variant& each) { return each.settings.backend != backend::uring; });
  return variants;
}

/// Those in which a request can be made to fail.
std::vector<variant> fallible_variants() {
  std::vector<variant> variants = main_variants();
  if (native_rung() > linux_version::v5_18) {
    skip("the io_uring of Linux 5.18 for its io_uring variants");
    std::erase_if(variants,
                  [](const variant& each) { return each.settings.backend == backend::uring; });
  }
  return variants;
}

void expect_intact_streams() {
  in_parallel(4, [](unsigned /*index*/) {
    net::listener door = net::listen("127.0.0.1:0");
    const std::string sent = patterned(60'000);
    const std::string_view all = sent;
    for (int round = 0; round < 3; ++round) {
      socket_pair pair = connected_pair(door);
      auto reader = spawn([&] { return read_to_end(pair.far); });
      pair.near.write_all(all.substr(0, 30'000)).value();
      pair.near.write_all(std::array{all.substr(30'000, 7), all.substr(30'007)}).value();
      pair.near.close();
      EXPECT(reader.join() == sent);
    }
  });
}

void expect_intact_files(const scratch_folder& folder) {
  const auto data = fs::file::open(folder.path() / "file", fs::mode::truncate).value();
  const std::string written = patterned(10'000);
  in_parallel(12, [&](unsigned index) {
    data.write_at(index * written.size(), written).value();
    std::string back(written.size(), '\0');
    EXPECT_EQ(data.read_at(index * written.size(), back).value(), back.size());
    EXPECT(back == written);
  });
  EXPECT(data.sync_data());
}

void expect_lossless_cancellation() {
  in_parallel(6, [](unsigned index) {
    churn random(index + 1);
    socket_pair pair = connected_pair();
    std::array<char, 8> bytes{};
    const auto read = [&] { return pair.far.read_some(bytes); };
    EXPECT_EQ(with_timeout(200us, read).error(), std::errc::timed_out);

    const std::string sent = patterned(30);
    std::string received;
    for (const char& byte : sent) {
      auto writer = spawn([&] { return pair.near.write_all({&byte, 1}); });
      if (const auto count = random.disturb(read)) received.append(bytes.data(), *count);
      writer.join().value();
    }
    pair.near.close();
    EXPECT(received + read_to_end(pair.far) == sent);
  });
}

/// Ends only if a read, and then another's cancellation, are taken from a core that is stuck.
void expect_rescued_reads() {
  if (current_config().steal != steal_mode::on) return;
  socket_pair pair = connected_pair();
  const auto behind_stuck_core = [](const auto& victim) {
    std::atomic<bool> done{false};
    task<> staller;
    spawn(mobile, [&] {
      yield();  // frees the LIFO slot for the staller
      staller = spawn(on_core(this_core()), [&] { spin_until(done); });
      victim();
      done = true;
    }).join();
    staller.join();
  };
  std::array<char, 8> bytes{};
  behind_stuck_core([&] {
    const auto writer = spawn(on_core((this_core() + 1) % core_count()), [&] {
      sleep_for(2ms).value();
      pair.near.write_all("x").value();
    });
    EXPECT_EQ(pair.far.read_some(bytes).value(), 1);
  });
  behind_stuck_core([&] {
    EXPECT_EQ(with_timeout(2ms, [&] { return pair.far.read_some(bytes).error(); }),
              std::errc::timed_out);
  });
}

void expect_all_io_works(const scratch_folder& folder) {
  expect_intact_streams();
  expect_intact_files(folder);
  expect_lossless_cancellation();
  expect_rescued_reads();
}

TEST_CASE("driver faults: short transfers are carried on", "[reactor]") {
  const scratch_folder folder;
  on_main_variants([&] {
    const std::array<io_fault, 4> faults{{{io_step::receive, io_fault::cut_short, 2},
                                          {io_step::send, io_fault::cut_short, 2},
                                          {io_step::read, io_fault::cut_short, 2},
                                          {io_step::write, io_fault::cut_short, 2}}};
    expect_intact_streams();
    expect_intact_files(folder);
    for (const io_fault& each : faults) EXPECT(each.strikes() > 0);
  });
}

TEST_CASE("driver faults: EINTR and EAGAIN on sockets are retried, and lose nothing", "[reactor]") {
  for (const variant& chosen : fallible_variants()) {
    for (const int error : {EINTR, EAGAIN}) {
      run(chosen, [&] {
        const std::array<io_fault, 4> faults{{{io_step::receive, error, 2},
                                              {io_step::send, error, 2},
                                              {io_step::accept, error, 2},
                                              {io_step::wait, EINTR, 2}}};
        expect_intact_streams();
        expect_lossless_cancellation();
        expect_rescued_reads();
        auto mailbox =
            net::datagram_socket::bind(net::address::parse("127.0.0.1:0").value()).value();
        for (int round = 0; round < 8; ++round) {
          mailbox.send_to("datagram", mailbox.local_address().value()).value();
          std::array<char, 16> bytes{};
          EXPECT_EQ(mailbox.receive_from(bytes).value().size, 8);
        }
        // In a slow build the cores may have been too busy to wait in the kernel so far.
        for (int naps = 0; naps < 100 && faults.back().strikes() == 0; ++naps)
          sleep_for(5ms).value();
        for (const io_fault& each : faults) EXPECT(each.strikes() > 0);
      });
    }
  }
}

TEST_CASE("driver faults: EINTR on files is retried", "[reactor]") {
  const scratch_folder folder;
  for (const variant& chosen : fallible_variants()) {
    run(chosen, [&] {
      const std::array<io_fault, 4> faults{{{io_step::read, EINTR, 2},
                                            {io_step::write, EINTR, 2},
                                            {io_step::sync, EINTR, 2},
                                            {io_step::truncate, EINTR, 2}}};
      expect_intact_files(folder);
      const auto data = fs::file::open(folder.path() / "file", fs::mode::update).value();
      while (faults[2].strikes() == 0) data.sync().value();
      while (faults[3].strikes() == 0) data.truncate(5).value();
      for (const io_fault& each : faults) EXPECT(each.strikes() > 0);
    });
  }
}

TEST_CASE("driver faults: a request that the ring dropped for want of a worker is still done",
          "[reactor]") {
  const scratch_folder folder;
  NEEDS(native_rung() <= linux_version::v5_18, "the io_uring of Linux 5.18");
  for (const variant& chosen : ring_variants()) {
    run(chosen, [&] {
      const std::array<io_fault, 4> faults{{{io_step::read, io_fault::no_worker},
                                            {io_step::write, io_fault::no_worker},
                                            {io_step::sync, io_fault::no_worker},
                                            {io_step::send, io_fault::no_worker, 2}}};
      expect_intact_files(folder);
      expect_intact_streams();
      for (const io_fault& each : faults) EXPECT(each.strikes() > 0);
    });
  }
}

TEST_CASE("driver faults: ENOMEM fails one operation, and the socket goes on", "[reactor]") {
  for (const variant& chosen : fallible_variants()) {
    run(chosen, [] {
      const auto expect_refused = [](io_step step, const auto& operation) {
        const io_fault fault(step, ENOMEM);
        EXPECT_EQ(operation().error(), std::errc::not_enough_memory);
      };
      net::listener door = net::listen("127.0.0.1:0");
      net::socket near = net::connect(door.local_address()).value();
      expect_refused(io_step::accept, [&] { return door.accept(); });
      net::socket far = door.accept().value();
      near.write_all("first, ").value();
      std::array<char, 8> bytes{};
      expect_refused(io_step::send, [&] { return near.write_all("never, "); });
      expect_refused(io_step::receive, [&] { return far.read_some(bytes); });
      expect_refused(io_step::watch, [&] { return wait_readable(near.native_handle()); });
      near.write_all("second").value();
      near.close();
      EXPECT_EQ(read_to_end(far), "first, second");
    });
  }
}

TEST_CASE("driver faults: a log outlives ENOSPC, and stops at EIO on a sync", "[reactor]") {
  for (const variant& chosen : fallible_variants()) {
    const scratch_folder folder;
    run(chosen, [&] {
      std::string replayed;
      const auto open = [&] {
        return fs::append_log::open(folder.path(), [&](auto record) { replayed += record; })
            .value();
      };
      {
        auto log = open();
        log.append("a").value();
        {
          const io_fault full(io_step::write, ENOSPC);
          EXPECT_EQ(log.append("refused").error(), std::errc::no_space_on_device);
        }
        log.append("b").value();
        {
          const io_fault failing(io_step::sync, EIO);
          EXPECT_EQ(log.append("?").error(), std::errc::io_error);
        }
        EXPECT(log.broken());
        EXPECT_EQ(log.append("too late").error(), std::errc::io_error);
      }
      const auto reopened = open();
      EXPECT(replayed == "ab" || replayed == "ab?");
    });
  }
}

TEST_CASE("driver faults: a sync that has failed stays failed", "[reactor]") {
  const scratch_folder folder;
  for (const variant& chosen : fallible_variants()) {
    run(chosen, [&] {
      auto data = fs::file::open(folder.path() / "file", fs::mode::create).value();
      {
        const io_fault failing(io_step::sync, EIO);
        EXPECT_EQ(data.sync_data().error(), std::errc::io_error);
      }
      EXPECT_EQ(data.sync().error(), std::errc::io_error);
      EXPECT_EQ(data.write("more").error(), std::errc::io_error);
    });
  }
}

TEST_CASE("driver faults: a ring that refuses entries, or takes only some, is tried again",
          "[reactor]") {
  const scratch_folder folder;
  for (variant chosen : ring_variants()) {
    chosen.settings.ring_entries = 2;
    take_ring_sightings();
    for (const int error : {EINTR, EAGAIN, EBUSY, ENOMEM, io_fault::cut_short}) {
      INFO(error);
      run(chosen, [&] {
        const io_fault submits(io_step::submit, error, 2);
        const io_fault waits(io_step::wait, error, 2);
        expect_all_io_works(folder);
        EXPECT(submits.strikes() > 0 && waits.strikes() > 0);
      });
    }
    // On a slow machine each fiber ends its slice, so one run alone may never fill the queue.
    CHECK(take_ring_sightings().full_queues > 0);
  }
}

/// Far more reads than the completion queue holds end at once, by data and then by cancellation.
void flood_with_completions() {
  constexpr std::size_t readers = 200;
  socket_pair pair = connected_pair();
  std::atomic<std::size_t> begun{0};
  std::atomic<std::size_t> served{0};
  std::vector<task<>> fibers(2 * readers);
  for (task<>& each : fibers) {
    each = spawn([&] {
      std::array<char, 1> byte{};
      ++begun;
      const auto count = pair.far.read_some(byte);
      EXPECT(count || count.error() == std::errc::operation_canceled);
      served += count ? *count : 0;
    });
  }
  poll_until([&] { return begun == fibers.size(); });
  pair.near.write_all(std::string(readers, 'x')).value();
  poll_until([&] { return served == readers; });
  for (task<>& each : fibers) each.cancel();
  for (task<>& each : fibers) each.join();
  EXPECT_EQ(served.load(), readers);
}

TEST_CASE("driver faults: I/O, cancellation, rescue and overflow on each rung of ring flags",
          "[reactor]") {
  NEEDS_IO_URING();
  const scratch_folder folder;
  const linux_version best = native_rung();
  for (const auto version :
       {linux_version::v6_1, linux_version::v5_19, linux_version::v5_18, linux_version::v5_11}) {
    if (version < best) continue;
    INFO(static_cast<int>(version));
    const old_kernel kernel(version);
    take_ring_sightings();
    for (variant chosen : ring_variants()) {
      run(chosen, [&] { expect_all_io_works(folder); });
      chosen.settings.ring_entries = 1;
      run(chosen, flood_with_completions);
    }
    const ring_sightings seen = take_ring_sightings();
    CHECK(seen.flags_of_last_ring == version);
    CHECK(seen.overflows > 0);
  }
}

TEST_CASE("driver faults: below the last rung is epoll", "[reactor]") {
  NEEDS_IO_URING();
  const ending end = process([] {
                       const old_kernel kernel(linux_version::v5_10);
                       runtime({.cores = 2}).run([] {
                         EXPECT(current_config().backend == backend::epoll);
                         expect_intact_streams();
                       });
                     }).wait();
  INFO(end.err);
  CHECK(end.status == 0);
  CHECK(end.says("Linux 5.11 or later"));
}

TEST_CASE("driver faults: a completion that the kernel has lost stops the program", "[reactor]") {
  NEEDS_IO_URING();
  check_panics("io_uring_enter failed", [] {
    const io_fault lost(io_step::submit, EBADR);
    expect_intact_streams();
  });
}

}  // namespace
}  // namespace weft::test
