// One TCP or Unix connection of the simulated network, with both of its ends. Side 0 has connected,
// and side 1 has been accepted. What each call gives is what Linux would.
//
// An end sends only as much as the other has room for, and keeps the rest. Its packets arrive in
// their order, and within one host at once. While a link is down they are held, as TCP would send
// them again.
#pragma once

#include "reactor/src/sim/network/simulated_socket.hpp"

#include <array>
#include <span>
#include <string_view>

namespace weft::detail {

/// Calls that can fail return a negative errno.
class simulated_stream : public std::enable_shared_from_this<simulated_stream> {
 public:
  simulated_stream(wires& between, simulated_socket& client, network_host& server, endpoint target);

  /// Begins to connect, and returns what `connect` would.
  int open();

  /// `socket` has accepted it.
  void attach(simulated_socket& socket) noexcept { ends_[1].socket = &socket; }

  int send(unsigned side, std::string_view bytes);
  int receive(unsigned side, std::span<char> buffer);
  int shutdown_write(unsigned side);

  /// With `resets`, or with input unread, the other end gets a reset.
  void close(unsigned side, bool resets);

  /// The end's host has lost its power, so the other end is told nothing.
  void forget(unsigned side) noexcept { ends_[side].socket = nullptr; }

  [[nodiscard]] unsigned events(unsigned side) const noexcept;
  [[nodiscard]] int take_error(unsigned side) noexcept {
    return std::exchange(ends_[side].error, 0);
  }
  [[nodiscard]] std::size_t unread(unsigned side) const noexcept {
    return ends_[side].received.size() - ends_[side].taken;
  }
  [[nodiscard]] std::size_t unacknowledged(unsigned side) const noexcept {
    return ends_[side].unsent.size() + ends_[side].in_flight;
  }
  [[nodiscard]] time_point last_arrival(unsigned side) const noexcept {
    return ends_[side].last_arrival;
  }
  [[nodiscard]] const endpoint& address_of(unsigned side) const noexcept {
    return ends_[side].address;
  }
  [[nodiscard]] const network_host& host_of(unsigned side) const noexcept {
    return *ends_[side].host;
  }

  [[nodiscard]] bool is_forgotten(unsigned side) const noexcept {
    return is_forgotten(ends_[side]);
  }

  /// Whether `getpeername` would succeed.
  [[nodiscard]] bool has_peer(unsigned side) const noexcept;

 private:
  struct packet {
    enum class kind : std::uint8_t { open, opened, data, room, finish, reset } what;
    std::string bytes{};
    std::size_t room = 0;
    time_point due{};
  };

  struct end {
    network_host* host = nullptr;
    unsigned power_cuts = 0;  // of its host, when it was made
    endpoint address{};
    simulated_socket* socket = nullptr;

    bool is_open = false;
    bool is_dead = false;    // It has been reset, or has timed out.
    bool is_closed = false;  // by its program
    bool has_finished = false;
    bool has_sent_finish = false;
    bool peer_has_finished = false;
    bool will_probe = false;
    int error = 0;

    std::string unsent{};
    std::size_t in_flight = 0;
    std::size_t window = 0;  // the room that the other end is known to have
    std::deque<packet> on_wire{};
    time_point held_since = never;

    std::string received{};
    std::size_t taken = 0;  // of `received`
    std::size_t freed = 0;  // room that the other end has not been told of
    time_point last_arrival{};
  };

  [[nodiscard]] bool is_unix() const noexcept { return ends_[1].address.version == AF_UNIX; }
  [[nodiscard]] static bool is_forgotten(const end& own) noexcept {
    return own.power_cuts != own.host->power_cuts;
  }

  void request_until(time_point give_up);
  void transmit(unsigned side);
  void probe(unsigned side);
  void post(unsigned side, packet sent);
  void carry_at(time_point when, unsigned side);
  void carry(unsigned side);
  void hold(unsigned side);
  void arrive(unsigned side, const packet& arrived);
  void reach_listener();
  void die(unsigned side, int error) noexcept;

  wires& wires_;
  std::array<end, 2> ends_;
};

}  // namespace weft::detail
