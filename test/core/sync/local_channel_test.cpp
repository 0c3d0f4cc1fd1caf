#include <weft/core/local_channel.hpp>

#include <weft/core/select.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"

namespace weft::test {
namespace {

TEST_CASE("a local channel keeps order, and obeys select, deadlines and cancellation", "[sync]") {
  on_all_variants([] {
    spawn(on_core(0), [] {
      for (const std::size_t capacity : {0U, 1U, 5U}) {
        auto ends = make_local_channel<int>(capacity);
        auto sending = spawn([tx = std::move(ends.tx)] {
          for (int number = 0; number < 50; ++number) tx.send(number).value();
          EXPECT_EQ(sleep_until(never).error(), std::errc::operation_canceled);
        });
        for (int number = 0; number < 50; number += 2) {
          EXPECT_EQ(ends.rx.receive().value(), number);
          EXPECT_EQ(select(on_receive(ends.rx, [](result<int> next) { return next; })).value(),
                    number + 1);
        }
        EXPECT_EQ(with_timeout(50us, [&] { return ends.rx.receive(); }).error(),
                  std::errc::timed_out);

        auto waiting = spawn([&] { return ends.rx.receive().error(); });
        spawn(on_core(core_count() - 1), [&] { waiting.cancel(); }).join();
        EXPECT_EQ(waiting.join(), std::errc::operation_canceled);
        sending.cancel();
        EXPECT_EQ(ends.rx.receive().error(), errc::closed);
      }
    }).join();
  });
}

TEST_CASE("a local channel stops the program when it is used from elsewhere", "[sync]") {
  check_panics("a local channel was used on core 1, which did not make it", [] {
    const auto ends = make_local_channel<int>(1);
    spawn(on_core(1), [&] { return ends.tx.try_send(1); }).join().value();
  });
  check_panics("a local channel is for pinned fibers", [] {
    const auto ends = make_local_channel<int>(1);
    spawn(mobile, [&] { return ends.rx.receive(); }).join().value();
  });
  check_panics("make_local_channel() is for pinned fibers",
               [] { spawn(mobile, [] { make_local_channel<int>(1); }).join(); });
}

}  // namespace
}  // namespace weft::test
