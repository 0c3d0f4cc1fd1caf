// Random programs of fibers that wait for one another, in virtual time.
#include <weft/weft.hpp>
#include "support/seeds.hpp"
#include "support/variants.hpp"

#include <array>
#include <mutex>
#include <random>

namespace weft::test {
namespace {

/// Every wait in it ends by itself in the end, so any deadlock is the runtime's. All its fibers are
/// on one thread, so the books need no lock.
class random_program {
 public:
  explicit random_program(std::uint64_t seed) : seed_(seed), random_(seed) {}

  void run() {
    sharded<long> shards;
    shards_ = &shards;
    const auto drain = spawn(mobile, [this] {
      for (; sleep_for(300us);) {
        for (const auto& each : channels_) note_received(each.rx.try_receive());
      }
    });
    with_scope([this](scope& fibers) {
      for (int count = 0; count < 6; ++count) fibers.spawn(random_place(), counted(3));
    });
    for (const auto& each : channels_) {
      while (note_received(each.rx.try_receive())) {
      }
    }
    EXPECT_EQ(ended_, spawned_);
    EXPECT(std::ranges::all_of(deliveries_, [](int times) { return times == 0; }));
    EXPECT_EQ(shards.map_reduce([](long own) { return own; }, 0L, std::plus()), calls_);
    EXPECT_EQ(permits_.available(), 3);
    EXPECT(std::ranges::all_of(
        locks_, [](mutex& each) { return std::unique_lock(each, std::try_to_lock).owns_lock(); }));
  }

 private:
  unsigned below(std::size_t bound) { return static_cast<unsigned>(random_() % bound); }

  /// From nothing to well past the time after which a core counts as stuck.
  duration some_time() { return 1us * below(std::size_t{1} << below(10)); }

  spawn_options random_place() {
    return {.mobility = below(3) == 0 ? pinned : mobile,
            .core = below(core_count()),
            .group = any_group(seed_, random_)};
  }

  std::function<void()> counted(int depth) {
    ++spawned_;
    return [this, depth] {
      steps(depth);
      ++ended_;
    };
  }

  void steps(int depth) {
    for (unsigned left = 1 + below(8); left > 0; --left) {
      const unsigned core = this_core();
      if (depth > 0 && below(5) < 2) {
        nest(depth - 1);
      } else {
        act();
      }
      const time_point reading = now();
      EXPECT(reading >= std::exchange(latest_, reading));
      EXPECT(is_mobile() || this_core() == core);
    }
  }

  /// A wait fails only for a reason.
  bool check(std::error_code error) {
    if (error == std::errc::timed_out) EXPECT(now() >= current_deadline());
    if (error) EXPECT(!check_cancelled());
    return !error;
  }

  void act() {
    switch (below(11)) {
      case 0:
        return burn(some_time());
      case 1:
        return below(2) == 0 ? yield() : maybe_yield();
      case 2:
      case 3:
        return wait_until(now() + some_time());
      case 4:
        return hold_lock(below(locks_.size()));
      case 5:
        return hold_permits(1 + below(3));
      case 6:
        return send();
      case 7:
        return receive();
      case 8:
        return choose();
      default:
        return call();
    }
  }

  void wait_until(time_point when) {
    if (check(below(2) == 0 ? sleep_until(when).error() : simulated_io(when).error()))
      EXPECT(now() >= when);
  }

  /// Only ever in ascending order.
  void hold_lock(unsigned index) {
    if (!check(locks_.at(index).acquire().error())) return;
    EXPECT(!std::exchange(locked_.at(index), true));
    if (index + 1 < locks_.size() && below(2) == 0) hold_lock(index + 1);
    wait_until(now() + some_time());
    locked_.at(index) = false;
    locks_.at(index).unlock();
  }

  void hold_permits(unsigned units) {
    const auto permit = permits_.acquire(units);
    if (!check(permit.error())) return;
    EXPECT((units_out_ += units) <= 3);
    wait_until(now() + some_time());
    units_out_ -= units;
  }

  /// Each item's entry goes up when it is sent and down when it is received.
  std::size_t new_item() {
    deliveries_.push_back(0);
    return deliveries_.size() - 1;
  }

  bool note_received(const result<std::size_t>& item) {
    if (item) --deliveries_.at(*item);
    return item.has_value();
  }

  channel<std::size_t>& any_channel() { return channels_.at(below(channels_.size())); }

  void send() {
    const std::size_t item = new_item();
    if (check(any_channel().tx.send(item).error())) ++deliveries_.at(item);
  }

  void receive() {
    with_timeout(some_time(), [this] {
      if (const auto item = any_channel().rx.receive(); check(item.error())) note_received(item);
    });
  }

  void choose() {
    std::size_t item = new_item();
    const time_point due = now() + some_time();
    int happened = 0;
    const auto chosen = select(
        on_receive(any_channel().rx,
                   [&](const result<std::size_t>& got) { happened += note_received(got) ? 1 : 0; }),
        on_send(any_channel().tx, item,
                [&](const result<void>& sent) {
                  happened += sent ? 1 : 0;
                  ++deliveries_.at(item);
                }),
        on_time(due, [&] { happened += now() >= due ? 1 : 0; }));
    EXPECT_EQ(happened, check(chosen.error()) ? 1 : 0);
  }

  void call() {
    const auto work = [this, group = this_group()](long& own) {
      EXPECT(this_group() == group);
      const long before = own;
      burn(some_time() / 8);
      own = before + 1;  // loses a count unless the shard is its alone
    };
    if (below(4) == 0) {
      shards_->call_all(work);
      calls_ += shards_->size();
    } else {
      shards_->call(below(shards_->size()), work);
      ++calls_;
    }
  }

  void nest(int depth) {
    switch (below(8)) {
      case 0:
        return spawn(random_place(), counted(depth)).join();
      case 1: {
        auto child = spawn(random_place(), counted(depth));
        act();
        if (below(2) == 0) child.cancel();
        if (below(2) == 0) child.join();
        return;
      }
      case 2:
        return with_scope([&](scope& fibers) {
          for (unsigned left = below(5); left > 0; --left)
            fibers.spawn(random_place(), counted(depth));
          act();
          if (below(3) == 0) fibers.cancel();
        });
      case 3:
        return with_timeout(some_time(), [&] { steps(depth); });
      case 4: {
        const shield regardless;
        return steps(depth);
      }
      case 5:
        return shards_->call_in_fiber(below(core_count()), [&](long& /*own*/) { steps(depth); });
      case 6:
        return with_group(any_group(seed_, random_), [&] { steps(depth); });
      default: {
        const stay_on_core held;
        const unsigned core = this_core();
        act();
        EXPECT_EQ(this_core(), core);
      }
    }
  }

  std::uint64_t seed_;
  std::mt19937_64 random_;
  sharded<long>* shards_ = nullptr;
  std::array<mutex, 3> locks_;
  std::array<bool, 3> locked_{};
  semaphore permits_{3};
  unsigned units_out_ = 0;
  std::array<channel<std::size_t>, 3> channels_{
      make_channel<std::size_t>(0), make_channel<std::size_t>(1), make_channel<std::size_t>(4)};
  std::vector<int> deliveries_;
  time_point latest_;
  long calls_ = 0;
  int spawned_ = 0;
  int ended_ = 0;
};

TEST_CASE("random programs keep their books under every seed", "[reactor]") {
  const auto totals = run_each_seed<random_program>();
  if (!totals || !stealing_available()) return;
  for (const counter each : {counter::steals, counter::rescued_ready, counter::rescued_timers,
                             counter::rescued_completions, counter::pokes}) {
    CHECK((*totals)[each] > 0);
  }
}

}  // namespace
}  // namespace weft::test
