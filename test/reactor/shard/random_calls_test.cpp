// Random programs that use shards and partitions in every way at once, in virtual time.
#include <weft/weft.hpp>
#include "support/seeds.hpp"
#include "support/variants.hpp"

#include <array>
#include <functional>
#include <random>

namespace weft::test {
namespace {

/// What a shard or a partition holds. All fibers are on one thread, so this needs no lock, and
/// another core can only come between two steps where time passes.
struct ledger {
  mutable int readers = 0;
  bool is_written = false;
  long writes = 0;
  long balance = 0;
};

int overlapping_reads = 0;

/// Every wait in it ends by itself in the end, so any deadlock is the runtime's.
class random_calls {
 public:
  explicit random_calls(std::uint64_t seed) : seed_(seed), random_(seed) {}

  void run() {
    // The runtime's stop cancels this one, in the middle of whatever it is doing.
    spawn_detached(random_place(), [this] { play(true); });
    play(false);
  }

 private:
  struct stage {
    sharded<ledger> shards;
    partitioned<ledger> partitions;
    long shard_writes = 0;
    long partition_writes = 0;
  };

  unsigned below(std::size_t bound) { return static_cast<unsigned>(random_() % bound); }

  /// From nothing to well past the time after which a core counts as stuck.
  duration some_time() { return 1us * below(std::size_t{1} << below(10)); }

  spawn_options random_place() {
    return {.mobility = below(3) == 0 ? pinned : mobile,
            .core = below(core_count()),
            .group = any_group(seed_, random_)};
  }

  void play(bool until_stopped) {
    stage at{sharded<ledger>(), partitioned<ledger>({.count = 1 + below(5)})};
    with_scope([&](scope& fibers) {
      for (unsigned count = until_stopped ? 3 : 8; count > 0; --count) {
        fibers.spawn(random_place(), [&] {
          for (unsigned left = 1 + below(16);
               until_stopped ? check_cancelled().has_value() : left-- > 0;) {
            below(4) == 0 ? with_timeout(some_time(), [&] { act(at); }) : act(at);
          }
        });
      }
      if (!until_stopped && below(3) == 0 && sleep_for(some_time() * 4)) fibers.cancel();
    });
    const auto writes = [](const ledger& part) { return part.writes; };
    EXPECT_EQ(at.shards.map_reduce(writes, 0L, std::plus()), at.shard_writes);
    EXPECT_EQ(at.partitions.map_reduce(writes, 0L, std::plus()), at.partition_writes);
  }

  /// Returns the number of this write.
  long write(ledger& part) {
    EXPECT(!std::exchange(part.is_written, true) && part.readers == 0);
    burn(below(2) == 0 ? duration() : some_time() / 4);
    part.is_written = false;
    return ++part.writes;
  }

  long read(const ledger& part) {
    EXPECT(!part.is_written);
    overlapping_reads += ++part.readers > 1 ? 1 : 0;
    burn(below(2) == 0 ? duration() : some_time() / 4);
    --part.readers;
    return part.writes;
  }

  void write_local(stage& at, unsigned core) {
    EXPECT_EQ(this_core(), core);
    write(at.shards.local());
    ++at.shard_writes;
  }

  void act(stage& at) {
    const unsigned shard = below(core_count());
    switch (below(12)) {
      case 0:
        return burn(some_time() * 2);
      case 1:
        return static_cast<void>(sleep_for(some_time()));
      case 2:
        return is_mobile() ? yield() : write_local(at, this_core());
      case 3:
        return at.shards.call(shard, [&](ledger& /*part*/) { write_local(at, shard); });
      case 4:
        return transfer(at);
      case 5:
        return wait_for_timer(at, shard);
      case 6:
        return drop_and_call(at, shard);
      case 7:
        return at.shards
            .call(shard, [&](ledger& /*part*/) { return spawn([&] { write_local(at, shard); }); })
            .join();
      case 8:
        return write_partitions(at);
      default:
        return write_and_read(at, below(100));
    }
  }

  /// Calls to several shards are atomic to one another.
  void transfer(stage& at) {
    const std::array moves{std::pair(below(core_count()), -3), std::pair(below(core_count()), 3)};
    at.shards.call_batch(
        moves, [](auto move) { return move.first; },
        [&](ledger& part, auto move) {
          write_local(at, move.first);
          part.balance += move.second;
        });
    EXPECT_EQ(at.shards.map_reduce([](ledger& part) { return part.balance; }, 0L, std::plus()), 0);
  }

  /// The owner must learn of a timer that a borrower has armed, though it may be asleep.
  void wait_for_timer(stage& at, unsigned shard) {
    const shield regardless;
    const time_point due = now() + some_time();
    event fired;
    std::optional<local_timer> timer;
    at.shards.call(shard, [&](ledger& /*part*/) {
      timer.emplace([&] {
        EXPECT(now() >= due);
        write_local(at, shard);
        fired.set();
      });
      timer->arm_at(due);
    });
    fired.wait().value();
    at.shards.call(shard, [&](ledger& /*part*/) { timer.reset(); });
  }

  void drop_and_call(stage& at, unsigned shard) {
    bool destroyed = false;
    auto held = at.shards.call(shard, [&](ledger& /*part*/) {
      return make_foreign<std::shared_ptr<void>>(nullptr, [&](void* /*nothing*/) {
        write_local(at, shard);
        destroyed = true;
      });
    });
    if (below(2) == 0) burn(some_time());
    const auto drop = [&](ledger& /*part*/) { held.reset(); };
    const unsigned dropping_shard = below(core_count());
    switch (below(4)) {
      case 0:
        at.partitions.call(0, drop);
        break;
      case 1:
        at.shards.call_all([&](ledger& part) {
          if (this_core() == dropping_shard) drop(part);
        });
        break;
      default:
        held.reset();
    }
    if (below(4) == 0) move_to_core(shard);
    const auto check = [&](ledger& /*part*/) { EXPECT(destroyed); };
    below(2) == 0 ? at.shards.call(shard, check) : at.shards.call_in_fiber(shard, check);
  }

  /// A partition does its items in their order, with nothing in between.
  void write_partitions(stage& at) {
    std::vector<std::pair<unsigned, long>> items(below(6));
    for (auto& each : items) each.first = below(100);
    at.partitions.call_batch(items, &std::pair<unsigned, long>::first,
                             [&](ledger& part, auto& item) { item.second = write(part); });
    at.partition_writes += std::ssize(items);
    std::vector<long> latest(at.partitions.size());
    for (const auto& [key, number] : items) {
      const long before = std::exchange(latest.at(at.partitions.partition_of(key)), number);
      EXPECT(before == 0 || number == before + 1);
    }
  }

  void write_and_read(stage& at, unsigned key) {
    long seen = 0;
    if (below(2) == 0) {
      seen = at.partitions.call(key, [&](ledger& part) { return write(part); });
      ++at.partition_writes;
    }
    for (unsigned left = below(4); left > 0; --left) {
      const long later = at.partitions.read(key, [&](const ledger& part) { return read(part); });
      EXPECT(later >= std::exchange(seen, later));
    }
  }

  std::uint64_t seed_;
  std::mt19937_64 random_;
};

TEST_CASE("random programs of calls have exclusive access and keep their order", "[reactor]") {
  const auto totals = run_each_seed<random_calls>();
  if (!totals) return;
  CHECK(overlapping_reads > 0);
  for (const counter each :
       {counter::calls_borrowed, counter::rescued_calls, counter::partition_moves}) {
    CHECK((*totals)[each] > 0);
  }
  CHECK(((*totals)[counter::partition_steals] > 0) == stealing_available());
}

}  // namespace
}  // namespace weft::test
