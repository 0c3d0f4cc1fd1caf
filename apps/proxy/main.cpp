// weft-proxy: a TCP proxy with half-close and an idle timeout.
#include <weft/weft.hpp>

#include <array>
#include <atomic>
#include <stdexcept>
#include <string>

namespace {

namespace net = weft::net;

/// One client's connection, and its connection to the target.
class tunnel {
 public:
  tunnel(net::transport& client, net::transport& target, weft::duration idle_timeout)
      : client_(client), target_(target), idle_timeout_(idle_timeout) {}

  /// Returns when both directions have ended. Throws if either fails, or both have been idle.
  void run() {
    weft::wait_all([this] { pump(client_, target_); }, [this] { pump(target_, client_); });
  }

 private:
  void pump(net::transport& from, net::transport& to) {
    std::array<char, 65536> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (;;) {
      const auto count = unless_idle([&] { return from.read_some(buffer); });
      if (count.error() == weft::errc::end_of_stream) break;
      for (std::string_view rest(buffer.data(), count.value()); !rest.empty();) {
        rest.remove_prefix(unless_idle([&] { return to.write_some(rest); }).value());
      }
    }
    // If `to` is gone already, the other direction finds out by itself, after what it has to
    // deliver.
    const auto finished = weft::with_timeout(idle_timeout_, [&] { return to.shutdown_write(); });
    if (finished.error() == std::errc::timed_out) finished.value();
  }

  /// Traffic in either direction keeps both alive.
  weft::result<std::size_t> unless_idle(const auto& transfer) {
    for (;;) {
      const weft::time_point deadline = last_traffic_.load() + idle_timeout_;
      const auto count = weft::with_deadline(deadline, transfer);
      if (count) last_traffic_ = weft::now();
      const bool extended =
          weft::now() >= deadline && last_traffic_.load() + idle_timeout_ > deadline;
      if (count.error() != std::errc::timed_out || !extended) return count;
    }
  }

  net::transport& client_;
  net::transport& target_;
  weft::duration idle_timeout_;
  std::atomic<weft::time_point> last_traffic_{weft::now()};
};

void forward(net::connection& client, const std::string& address, weft::duration idle_timeout) {
  constexpr std::chrono::seconds connect_timeout(10);
  // An orderly end would tell each side that it has had everything, so until that is true, any end
  // is a reset.
  client.socket().reset_on_close(true).value();
  auto target = weft::with_timeout(connect_timeout, [&] { return net::connect(address); });
  try {
    target->reset_on_close(true).value();
    tunnel(client.stream(), *target, idle_timeout).run();
    target->reset_on_close(false).value();
    client.socket().reset_on_close(false).value();
  } catch (const std::system_error& failure) {
    if (!target) weft::log::warning("cannot connect to {}: {}", address, failure.what());
    client.reset();
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::string target;
  unsigned idle_seconds = 300;
  weft::command_line options("Forwards each connection to a target.");
  weft::tls::listen_options where(options, 8000);
  options.option(
      "--target", "HOST:PORT", [&](std::string_view text) { target = text; },
      "Where to forward to, or unix:PATH (required)");
  options.option("--idle-timeout", idle_seconds,
                 "Seconds without traffic after which a connection is reset (default: 300)", 1,
                 31'536'000);

  return weft::run(options, argc, argv, [&] {
    if (target.empty()) throw std::invalid_argument("--target HOST:PORT is required (see --help)");
    if (const auto found = net::resolve(target); !found) {
      throw std::system_error(found.error(),
                              fmt::format("cannot use --target \"{}\" as HOST:PORT", target));
    }
    net::serve(where.listen(), {.mobility = weft::mobile}, [&](net::connection& client) {
      forward(client, target, std::chrono::seconds(idle_seconds));
    });
  });
}
