// What lies between the simulated hosts: time, chance, and links that can be cut.
//
// It runs on a virtual CPU of its own, whose time is not charged.
#pragma once

#include <weft/reactor/simulation.hpp>
#include "core/src/support/random.hpp"
#include "reactor/src/sim/virtual_machine.hpp"

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace weft::detail {

struct simulated_socket;

/// A host, as the network sees it.
struct network_host {
  std::string name;
  int number = 0;
  bool has_power = true;
  unsigned power_cuts = 0;  ///< A connection from before the latest is forgotten.
  std::uint16_t last_port = 0;
  std::vector<simulated_socket*> bound{};
  std::set<std::string> socket_files{};  ///< A path stays after its socket has closed.
};

class wires {
 public:
  using action = std::function<void()>;

  wires(virtual_machine& machine, const network_options& chosen, std::uint64_t seed);

  /// Ends its CPU.
  void stop() noexcept;

  [[nodiscard]] time_point now() const noexcept { return machine_.now(); }
  void at(time_point when, action what);

  /// When a packet that is sent now reaches another host.
  [[nodiscard]] time_point next_arrival() noexcept;

  [[nodiscard]] bool happens(double chance) noexcept;

  /// Gives `size`, or by the chance of a cut any smaller number above 0.
  [[nodiscard]] std::size_t cut(std::size_t size) noexcept;

  [[nodiscard]] std::size_t below(std::size_t bound) noexcept {
    return random_.below(static_cast<unsigned>(bound));
  }

  /// The host that `from` reaches at that `endpoint::host`, or null if there is none.
  [[nodiscard]] network_host* reached(network_host& from, int host) noexcept;

  [[nodiscard]] bool joins(const network_host& one, const network_host& other) const noexcept;
  void set_link(const network_host& one, const network_host& other, bool is_whole);
  void set_power(network_host& host, bool on);

  /// Runs `what` a little after some link is next mended, or some host gets its power back.
  void after_repair(action what) { stalled_.push_back(std::move(what)); }

  /// Runs `what` when some link is next cut, or some host loses its power.
  void after_fault(action what) { wary_.push_back(std::move(what)); }

  const network_options options;
  std::deque<network_host> hosts;

  /// How long the sending core will be busy before what it sends now leaves.
  duration sender_lag{};

 private:
  void run() noexcept;
  void retry_stalled();
  void note_fault();

  virtual_machine& machine_;
  random_source random_;
  std::multimap<time_point, action> due_;
  std::set<std::pair<int, int>> cut_links_;
  std::vector<action> stalled_;
  std::vector<action> wary_;
  bool has_stopped_ = false;
  unsigned cpu_;
};

}  // namespace weft::detail
