// Talks to the admin endpoint of a running weft service. Each call makes a connection of its own.
#pragma once

#include <weft/net/address.hpp>
#include <weft/reactor/config.hpp>

#include <cstdint>
#include <string>

namespace weft::compare {

/// Throws, with the cause, if that is no admin endpoint or its service is not running.
std::string metrics_at(const net::address& admin);

/// Changes the service's mode only for a while, so that it goes back even if this program is
/// killed. The destructor brings it back at once.
class mode_trials {
 public:
  /// Throws if somebody else has a trial under way.
  explicit mode_trials(const net::address& admin);
  mode_trials(const mode_trials&) = delete;
  mode_trials& operator=(const mode_trials&) = delete;
  ~mode_trials();

  /// Throws if the service refuses, or if somebody else has set its mode since this object was
  /// made.
  void try_out(steal_mode mode, duration length);

  /// Throws if somebody else has set its mode.
  void require_undisturbed() const;

 private:
  net::address admin_;
  std::uint64_t requests_seen_ = 0;
};

}  // namespace weft::compare
