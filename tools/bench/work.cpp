#include "work.hpp"

#include <weft/weft.hpp>
#include "group_work.hpp"
#include "proc_files.hpp"
#include "row.hpp"
#include "timing.hpp"

#include <array>
#include <atomic>
#include <deque>
#include <random>

namespace weft::bench {
namespace {

void spawn_and_join(const work_order& order) {
  time_batches(order.length, spawns_per_batch, [] {
    for (int each = 0; each < spawns_per_batch; ++each) spawn([] {}).join();
  });
}

void start_all_then_join(int count, const auto& body) {
  std::vector<task<>> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int each = 0; each < count; ++each) all.push_back(spawn(body));
  for (task<>& each : all) each.join();
}

void spawn_burst(const work_order& order) {
  time_batches(order.length, burst_size, [] { start_all_then_join(burst_size, [] {}); });
}

void yield_in_turn(const work_order& order) {
  time_batches(order.length, yielding_fibers * yields_per_fiber, [] {
    start_all_then_join(yielding_fibers, [] {
      for (int each = 0; each < yields_per_fiber; ++each) yield();
    });
  });
}

template <auto MakeChannel>
void ping_pong(const work_order& order) {
  const auto there = MakeChannel(1);
  const auto back = MakeChannel(1);
  task<> partner = spawn([&] {
    while (const auto ball = there.rx.receive()) back.tx.send(*ball).value();
  });
  time_batches(order.length, round_trips_per_batch, [&] {
    for (int ball = 0; ball < round_trips_per_batch; ++ball) {
      there.tx.send(ball).value();
      back.rx.receive().value();
    }
  });
  there.tx.close();
  partner.join();
}

/// All deadlines are spread over the second minute from now.
template <int Pending>
void arm_and_cancel(const work_order& order) {
  constexpr duration minute = std::chrono::minutes(1);
  constexpr int per_batch = 1000;
  const time_point first = now() + minute;
  std::deque<local_timer> others;
  for (int each = 0; each < Pending; ++each) {
    others.emplace_back([] {}).arm_at(first + minute / Pending * each);
  }
  local_timer timer([] {});
  time_batches(order.length, per_batch, [&] {
    for (int each = 0; each < per_batch; ++each) {
      timer.arm_at(first + minute / per_batch * each);
      timer.cancel();
    }
  });
}

template <int InFlight>
void call_other_core(const work_order& order) {
  if (core_count() < 2) throw unavailable("a call to another core needs --cores 2");
  constexpr int per_fiber = 500;
  sharded<long> counts;
  time_batches(order.length, InFlight * per_fiber, [&] {
    start_all_then_join(InFlight, [&] {
      for (int each = 0; each < per_fiber; ++each) {
        // Asked each time, or a caller that has been stolen would call its own core.
        counts.call(this_core() == 0 ? 1 : 0, [](long& count) { return ++count; });
      }
    });
  });
}

/// Each call comes after both cores have slept for 3 ms.
void call_sleeping_core(const work_order& order) {
  if (core_count() < 2) throw unavailable("a call to another core needs --cores 2");
  sharded<long> counts;
  std::vector<double> taken;
  for (const time_point end = deadline_after(order.length); taken.empty() || now() < end;) {
    sleep_for(std::chrono::milliseconds(3)).value();
    const time_point start = now();
    counts.call(this_core() == 0 ? 1 : 0, [](long& count) { return ++count; });
    taken.push_back(tools::in_microseconds(now() - start));
  }
  print_figure("median_us", tools::percentile(taken, 0.5));
}

/// Goes through a thousand keys whose home is core `Home`, from core 0.
template <class State, unsigned Home>
void call_by_key(const work_order& order) {
  if (core_count() < 2) throw unavailable("a call to another core needs --cores 2");
  constexpr int per_batch = 1000;
  std::vector<unsigned> keys;
  for (unsigned key = 0; keys.size() < per_batch; ++key) {
    if (shard_of(key) == Home) keys.push_back(key);
  }
  State counts;
  const auto increment = [](long& count) { return ++count; };
  time_batches(order.length, per_batch, [&] {
    for (const unsigned key : keys) {
      counts.call(std::same_as<State, sharded<long>> ? shard_of(key) : key, increment);
    }
  });
}

/// The acceptor shares its core with `Busy` fibers that each compute for 20 µs at a time.
template <std::size_t Busy>
void accept_waiting_clients(const work_order& order) {
  constexpr int clients = 400;  // Both ends fit in the usual limit of 1,024 descriptors.
  duration taken{};
  double accepted = 0;
  for (const time_point end = deadline_after(order.length); accepted == 0 || now() < end;
       accepted += clients) {
    net::listener source = net::listen("127.0.0.1:0");
    std::vector<net::socket> waiting;
    for (int each = 0; each < clients; ++each) {
      waiting.push_back(net::connect(source.local_address()).value());
      waiting.back().reset_on_close(true).value();  // or the ports would run out, in TIME_WAIT
    }
    std::array<task<>, Busy> busy{};
    for (task<>& each : busy) {
      each = spawn([] {
        for (; check_cancelled(); yield()) burn(std::chrono::microseconds(20));
      });
    }

    std::atomic<int> greeted{0};
    event all_greeted;
    const time_point start = now();
    const task<> server = spawn([&] {
      net::serve(std::move(source), {}, [&](net::connection& client) {
        if (++greeted == clients) all_greeted.set();
        std::ignore = client.read_line(1);
      });
    });
    all_greeted.wait().value();
    taken += now() - start;
  }
  print_figure("accepts_per_s", accepted / std::chrono::duration<double>(taken).count());
}

void short_sleeps(const work_order& order) {
  time_sleeps(order.length, [](duration span) { sleep_for(span).value(); });
}

/// How long after a stall begins a mobile fiber is rescued from it. Each stall follows enough
/// idleness for the alert that the last one raised to have ended.
void first_stall(const work_order& order) {
  using namespace std::chrono_literals;
  constexpr duration longest_stall = 20ms;
  std::vector<double> waits;
  duration last_wait = 2ms;
  for (const time_point end = deadline_after(5 * order.length); waits.empty() || now() < end;) {
    sleep_for(110 * last_wait).value();
    std::atomic<bool> rescued{false};
    const time_point start = now();
    task<> staller = spawn(on_core(this_core()), [&] {
      while (!rescued && now() < start + longest_stall) burn(1us);
    });
    sleep_for(100us).value();
    last_wait = now() - start;
    rescued = true;
    staller.join();
    waits.push_back(tools::in_microseconds(last_wait));
  }
  print_figure("median_us", tools::percentile(waits, 0.5));
  print_figure("longest_us", tools::percentile(waits, 1));
}

void sleepers(const work_order& /*order*/) {
  constexpr int count = 1'000'000;
  // As any program with so many would, or each takes a page of page tables too.
  constexpr std::size_t stack_size = std::size_t{256} << 10;
  constexpr const char* status = "/proc/self/status";
  const auto per_fiber = [&](const char* label) { return bytes_in(status, label) / count; };
  const double resident = per_fiber("VmRSS:");
  const double page_tables = per_fiber("VmPTE:");
  std::atomic<int> started{0};
  with_scope([&](scope& fibers) {
    for (int each = 0; each < count; ++each) {
      try {
        fibers.spawn({.stack_size = stack_size}, [&] {
          ++started;
          std::ignore = sleep_for(std::chrono::hours(1));
        });
      } catch (const std::system_error& error) {
        throw unavailable(fmt::format(
            "the kernel allowed only {} fibers ({}); before Linux 6.13, raise vm.max_map_count",
            each, error.what()));
      }
    }
    while (started < count) sleep_for(std::chrono::milliseconds(10)).value();
    print_figure("bytes", per_fiber("VmRSS:") - resident);
    print_figure("page_table_bytes", per_fiber("VmPTE:") - page_tables);
    fibers.cancel();
  });
  sleep_for(std::chrono::seconds(5)).value();
  print_figure("bytes_left", per_fiber("VmRSS:") - resident);
  print_figure("page_table_bytes_left", per_fiber("VmPTE:") - page_tables);
}

void random_reads(const work_order& order) {
  if (order.file.empty()) throw std::invalid_argument("this work needs --file");
  const fs::file file = fs::file::open(order.file, {.direct = true}).value();
  const std::uint64_t blocks = file.status().value().size / read_size;
  if (blocks == 0) throw std::invalid_argument("the file is smaller than one read");
  std::atomic<unsigned> seed{std::random_device()()};
  const auto reads_per_second = [&](duration span) {
    std::atomic<long> done{0};
    const time_point start = now();
    start_all_then_join(read_depth, [&] {
      fs::aligned_buffer buffer(read_size);
      std::mt19937_64 random(++seed);
      do {
        if (file.read_at(random() % blocks * read_size, buffer.span()).value() != read_size) {
          throw std::runtime_error("a read was cut short");
        }
        ++done;
      } while (now() - start < span);
    });
    return static_cast<double>(done) / std::chrono::duration<double>(now() - start).count();
  };
  reads_per_second(order.length / 10);
  print_figure("reads_per_s", reads_per_second(order.length));
}

}  // namespace

const std::map<std::string, work_function>& all_work() {
  static const std::map<std::string, work_function> all{
      {"spawn", spawn_and_join},
      {"burst", spawn_burst},
      {"yield", yield_in_turn},
      {"ping-pong", ping_pong<make_channel<int>>},
      {"ping-pong-local", ping_pong<make_local_channel<int>>},
      {"accept-idle", accept_waiting_clients<0>},
      {"accept-busy", accept_waiting_clients<20>},
      {"timer-1k", arm_and_cancel<1000>},
      {"timer-1m", arm_and_cancel<1'000'000>},
      {"call", call_other_core<1>},
      {"call-100", call_other_core<100>},
      {"call-asleep", call_sleeping_core},
      {"shard-here", call_by_key<sharded<long>, 0>},
      {"shard-there", call_by_key<sharded<long>, 1>},
      {"partition-here", call_by_key<partitioned<long>, 0>},
      {"partition-there", call_by_key<partitioned<long>, 1>},
      {"sleep", short_sleeps},
      {"first-stall", first_stall},
      {"sleepers", sleepers},
      {"reads", random_reads},
      {"shares", divide_by_shares},
      {"copy-none", use_disk_alone},
      {"copy-default", use_disk_beside_copy},
      {"copy-background", use_disk_beside_background_copy},
  };
  return all;
}

}  // namespace weft::bench
