#include <weft/core/broadcast.hpp>
#include <weft/core/channel.hpp>
#include <weft/core/select.hpp>
#include "support/churn.hpp"

#include <algorithm>
#include <memory>
#include <thread>

namespace weft::test {
namespace {

constexpr auto would_block = std::errc::operation_would_block;

/// Move-only, so that one which is lost or doubled shows.
using token = std::unique_ptr<unsigned>;

/// Counts how often each token arrives.
class ledger {
 public:
  static constexpr unsigned senders = 3;
  const unsigned each = static_cast<unsigned>(scaled(100));

  void record(const token& item) { ++arrivals_.at(*item); }

  [[nodiscard]] bool balanced() const {
    return std::ranges::all_of(arrivals_, [](const auto& count) { return count == 1; });
  }

 private:
  std::vector<std::atomic<int>> arrivals_ = decltype(arrivals_)(std::size_t{senders} * each);
};

TEST_CASE("a channel keeps order, pushes back, and can be emptied after it is closed", "[sync]") {
  on_all_variants([] {
    auto [tx, rx] = make_channel<int>(2);
    EXPECT_EQ(rx.try_receive().error(), would_block);
    EXPECT(tx.send(1) && tx.try_send(2));
    EXPECT_EQ(tx.try_send(3).error(), would_block);
    auto blocked = spawn(starting_on(1), [copy = tx] { return copy.send(3); });
    EXPECT_EQ(*rx.receive(), 1);
    EXPECT(blocked.join());
    tx.close();
    EXPECT_EQ(tx.send(4).error(), errc::closed);
    EXPECT_EQ(*rx.receive(), 2);
    EXPECT_EQ(*rx.try_receive(), 3);
    EXPECT_EQ(rx.receive().error(), errc::closed);
  });
}

TEST_CASE("a channel closes when either side is gone, and a failed send keeps its item", "[sync]") {
  on_all_variants([] {
    auto first = make_channel<token>(0);
    auto receiving = spawn(starting_on(1), [&] { return first.rx.receive().error(); });
    yield();
    first.tx = {};
    EXPECT_EQ(receiving.join(), errc::closed);

    auto second = make_channel<token>(0);
    token kept = std::make_unique<unsigned>(7);
    auto sending = spawn(starting_on(1), [&] { return second.tx.send(std::move(kept)).error(); });
    yield();
    second.rx = {};
    EXPECT_EQ(sending.join(), errc::closed);
    EXPECT(kept != nullptr);
  });
}

TEST_CASE("a one-shot carries one value, or says that none will come", "[sync]") {
  on_all_variants([] {
    auto answer = make_oneshot<std::error_code>();
    const std::jthread answering([tx = std::move(answer.tx)]() mutable {
      EXPECT(tx.send(errc::too_long));
      EXPECT(!tx.send({}));
    });
    EXPECT_EQ(answer.rx.receive().value(), errc::too_long);

    // A request that is still queued when its server goes away.
    auto requests = make_channel<oneshot_sender<int>>(1);
    auto reply = make_oneshot<int>();
    requests.tx.send(std::move(reply.tx)).value();
    requests.rx = {};
    EXPECT_EQ(reply.rx.receive().error(), errc::closed);
  });
}

TEST_CASE("property: every item arrives once and in order, under interruptions", "[sync]") {
  on_all_variants([] {
    for (const std::size_t capacity : {0U, 1U, 4U}) {
      ledger book;
      const auto line = make_channel<token>(capacity);
      std::atomic<unsigned> sending{ledger::senders};
      in_parallel(2 * ledger::senders, [&](unsigned index) {
        churn random(index + 1);
        if (index < ledger::senders) {
          for (unsigned number = 0; number < book.each; ++number) {
            token item = std::make_unique<unsigned>(index * book.each + number);
            while (!random.disturb([&] { return line.tx.send(std::move(item)); })) EXPECT(item);
          }
          if (--sending == 0) line.tx.close();
          return;
        }
        std::array<unsigned, ledger::senders> next{};
        for (;;) {
          const auto item = random.disturb([&] { return line.rx.receive(); });
          if (item.error() == errc::closed) return;
          if (!item) continue;
          book.record(*item);
          EXPECT(**item >= std::exchange(next.at(**item / book.each), **item + 1));
        }
      });
      EXPECT(book.balanced());
    }
  });
}

TEST_CASE("property: select loses and doubles nothing, on both sides, under interruptions",
          "[sync]") {
  on_all_variants([] {
    ledger book;
    const std::array lines{make_channel<token>(0), make_channel<token>(0), make_channel<token>(2)};
    std::atomic<unsigned> sending{ledger::senders};
    const auto send_all = [&](unsigned index, churn& random) {
      const auto sent = [](result<void> outcome) { outcome.value(); };
      for (unsigned number = 0; number < book.each; ++number) {
        for (token item = std::make_unique<unsigned>(index * book.each + number); item;) {
          const duration patience = random.below(40) * 1us;
          static_cast<void>(random.disturb([&] {
            return select(on_send(lines[0].tx, item, sent), on_send(lines[1].tx, item, sent),
                          on_send(lines[2].tx, item, sent), on_timeout(patience, [] {}));
          }));
        }
      }
      if (--sending > 0) return;
      for (const auto& line : lines) line.tx.close();
    };
    const auto take = [&](const result<token>& item) {
      if (item) book.record(*item);
      return item.error() == errc::closed;
    };
    in_parallel(2 * ledger::senders, [&](unsigned index) {
      churn random(index + 1);
      if (index < ledger::senders) return send_all(index, random);
      for (result<bool> closed = false; !closed || !*closed;) {
        closed = random.disturb([&] {
          return select(on_receive(lines[0].rx, take), on_receive(lines[1].rx, take),
                        on_receive(lines[2].rx, take));
        });
      }
    });
    while (!take(lines[2].rx.receive())) {
    }
    EXPECT(book.balanced());
  });
}

TEST_CASE("select is fair to ready cases, and a timeout comes last", "[sync]") {
  on_plain_runtime([] {
    const auto closed = make_channel<int>(0);
    closed.tx.close();
    event flag;
    flag.set();
    std::array<int, 4> chosen{};
    for (int round = 0; round < 600; ++round) {
      ++chosen.at(*select(on_receive(closed.rx, [](const auto& /*item*/) { return 0U; }),
                          on_event(flag, [] { return 1U; }), on_time(now(), [] { return 2U; }),
                          on_timeout(0s, [] { return 3U; })));
    }
    EXPECT(chosen[0] > 50 && chosen[1] > 50 && chosen[2] > 50);
    EXPECT_EQ(chosen[3], 0);
    EXPECT_EQ(select(on_receive(closed.rx, [](result<int> item) { return item; })).error(),
              errc::closed);
  });
}

TEST_CASE("select waits for timers, ticks, events and subscriptions", "[sync]") {
  on_all_variants([] {
    const auto quiet = make_channel<int>(0);
    const auto never_chosen = [](const auto& /*outcome*/) { return false; };
    int item = 0;
    const time_point start = now();
    // A select does not pair with itself.
    EXPECT(*select(on_receive(quiet.rx, never_chosen), on_send(quiet.tx, item, never_chosen),
                   on_timeout(1h, [] { return false; }), on_timeout(100us, [] { return true; })));
    EXPECT(now() - start >= 100us);
    EXPECT_EQ(with_timeout(10us, [] { return select(on_timeout(1h, [] {})).error(); }),
              std::errc::timed_out);

    interval ticks(50us);
    const time_point first_tick = ticks.next_tick();
    EXPECT(select(on_tick(ticks, [] {})));
    EXPECT(now() >= first_tick && ticks.next_tick() > first_tick);

    event flag;
    const broadcast<int> news(1);
    auto listening = news.subscribe();
    const auto next = [&] {
      return *select(on_event(flag, [] { return 0; }),
                     on_receive(listening, [](result<int> number) { return *number; }));
    };
    auto sender = spawn(starting_on(1), [&] { news.send(5); });
    EXPECT_EQ(next(), 5);
    auto setter = spawn(starting_on(1), [&] { flag.set(); });
    EXPECT_EQ(next(), 0);
  });
}

TEST_CASE("a broadcast tells a lagging receiver how much it missed", "[sync]") {
  on_plain_runtime([] {
    std::optional<broadcast<int>> news(std::in_place, 2);
    news->send(0);
    auto slow = news->subscribe();
    EXPECT_EQ(slow.try_receive().error(), would_block);
    for (int number = 1; number <= 5; ++number) news->send(number);
    news.reset();
    EXPECT_EQ(slow.receive().error(), errc::lagged);
    EXPECT_EQ(slow.missed(), 3);
    EXPECT_EQ(*slow.receive(), 4);
    EXPECT_EQ(*slow.receive(), 5);
    EXPECT_EQ(slow.receive().error(), errc::closed);
    EXPECT_THROWS(std::invalid_argument, broadcast<int>(0));
  });
}

TEST_CASE("property: each receiver of a broadcast gets or is told of every item", "[sync]") {
  on_all_variants([] {
    const broadcast<std::uint64_t> news(4);
    const auto count = static_cast<std::uint64_t>(scaled(300));
    const auto from_the_start = news.subscribe();
    in_parallel(4, [&](unsigned index) {
      churn random(index + 1);
      if (index == 0) {
        for (std::uint64_t number = 0; number < count; ++number) {
          news.send(number);
          if (random.below(3) == 0) yield();
        }
        return news.close();
      }
      auto own = from_the_start;
      std::uint64_t expected = 0;
      for (result<std::uint64_t> item = 0U; item.error() != errc::closed;) {
        item = random.disturb([&] { return own.receive(); });
        if (item) EXPECT_EQ(*item, expected++);
        if (item.error() == errc::lagged) expected += own.missed();
      }
      EXPECT_EQ(expected, count);
    });
  });
}

TEST_CASE("a latest-value channel gives the present value, then only the newest", "[sync]") {
  on_all_variants([] {
    const latest<int> setting(1);
    setting.set(2);
    auto watching = setting.subscribe();
    EXPECT_EQ(*watching.receive(), 2);
    EXPECT_EQ(watching.try_receive().error(), would_block);
    auto changer = spawn(starting_on(1), [&] {
      for (int value = 3; value <= 50; ++value) setting.set(value);
    });
    for (int seen = 2; seen < 50;) {
      const int next = watching.receive().value();
      EXPECT(next > std::exchange(seen, next));
    }
    EXPECT_EQ(setting.get(), 50);
  });
}

TEST_CASE("starvation: an always-ready channel does not keep a timer waiting", "[sync]") {
  on_all_variants([] {
    std::atomic<bool> served{false};
    auto hogs = spawn([&] {
      in_parallel(core_count(), [&](unsigned /*index*/) {
        const auto own = make_channel<int>(1);
        while (!served) EXPECT(own.tx.send(1) && own.rx.receive());
      });
    });
    EXPECT(sleep_for(200us));
    served = true;
    hogs.join();
  });
}

}  // namespace
}  // namespace weft::test
