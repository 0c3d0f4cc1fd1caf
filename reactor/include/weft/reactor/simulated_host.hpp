// More machines in a simulation, and faults between them. All of this is for the simulation's
// fibers, on any host.
#pragma once

#include <weft/reactor/simulation.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace weft::detail {
class host_record;
}

namespace weft::simulated {

/// What is not set is as in the simulation.
struct host_options {
  std::optional<config> settings{};
  std::optional<simulated_costs> costs{};
};

/// A machine with a name, an address, and cores of its own. It runs one program at a time. It must
/// be destroyed before the simulation's `run` ends.
class host {
 public:
  /// Throws `std::invalid_argument` unless `name` is a host name that no other host has.
  explicit host(std::string_view name, const host_options& options = {});
  host(const host&) = delete;
  host& operator=(const host&) = delete;

  /// Cancels its program, and waits for it. An exception that nobody has taken fails the
  /// simulation.
  ~host();

  /// Starts a new runtime with `program` as its main fiber, as `weft::run` would. Throws
  /// `std::logic_error` if the last program is still running, and what that threw if nobody has
  /// taken it.
  void start(std::function<void()> program);

  /// Waits until the program listens, or has bound a datagram socket to a port that it chose.
  /// Throws what it threw, or else `std::runtime_error`, if it ends first.
  void wait_until_listening();

  /// Waits until the program has ended, and throws what it threw, unless that was its cancellation.
  /// If the caller is cancelled or times out, it throws `std::system_error`, and the program goes
  /// on.
  void join();

  /// Starts `program`, joins it, and returns its value. If the caller is cancelled or times out, so
  /// is the program, and the wait goes on.
  template <std::invocable F>
  auto run(F&& program) {
    weft::detail::outcome<weft::detail::value_of<F&>> returned;
    start([&] { returned.capture(program); });
    join_or_cancel();
    return returned.take();
  }

  /// Gives the signal to the program's `signal_listener`. Without one, SIGTERM and SIGINT cancel
  /// the program, and most others kill it. The sockets of a killed program close at once.
  void signal(int number);

  /// Cuts the power: the host answers nothing until it is started again, and then knows none of its
  /// connections.
  void stop();

  /// Its IPv4 address, such as "10.0.0.2".
  [[nodiscard]] std::string address() const;

  /// What its latest program has done so far.
  [[nodiscard]] simulation::summary summary() const;

 private:
  void join_or_cancel();

  weft::detail::host_record& record_;
};

// These take the names of hosts, and throw `std::invalid_argument` if there is no such host.

/// Until the link is mended, datagrams between the two are lost, and their connections make no
/// progress.
void cut_link(std::string_view one, std::string_view other);
void mend_link(std::string_view one, std::string_view other);

/// Until they are resumed, look-ups of that name get no answer.
void hang_lookups(std::string_view name);
void resume_lookups(std::string_view name);

}  // namespace weft::simulated
