#include "reactor/src/sim/network/simulated_stream.hpp"

#include <poll.h>
#include <algorithm>
#include <cerrno>

namespace weft::detail {
namespace {

// These are Linux's defaults.
constexpr duration longest_connect = std::chrono::seconds(127);
constexpr duration longest_silence = std::chrono::seconds(924);
constexpr duration between_requests = std::chrono::seconds(1);

}  // namespace

simulated_stream::simulated_stream(wires& between, simulated_socket& client, network_host& server,
                                   endpoint target)
    : wires_(between),
      ends_{end{.host = client.host,
                .power_cuts = client.host->power_cuts,
                .address = client.local.value_or(endpoint{AF_UNIX}),
                .socket = &client},
            end{.host = &server, .power_cuts = server.power_cuts, .address = std::move(target)}} {
  for (end& each : ends_) each.window = between.options.buffer_bytes;
}

int simulated_stream::open() {
  if (!is_unix()) {
    request_until(wires_.now() + longest_connect);
    return -EINPROGRESS;
  }
  const auto* const listener =
      simulated_socket::bound_for(wires_, *ends_[1].host, SOCK_STREAM, ends_[1].address);
  if (listener == nullptr) return -ECONNREFUSED;
  if (listener->backlog.size() >= wires_.options.backlog) return -EAGAIN;
  reach_listener();
  return 0;
}

/// The request or its answer may be lost, or the listener's backlog full.
void simulated_stream::request_until(time_point give_up) {
  const end& client = ends_[0];
  if (client.is_open || client.is_dead) return;
  if (wires_.now() >= give_up) return die(0, ETIMEDOUT);
  if (client.on_wire.empty()) post(0, {packet::kind::open});
  if (client.is_open || client.is_dead) return;
  wires_.at(wires_.now() + between_requests,
            [self = shared_from_this(), give_up] { self->request_until(give_up); });
}

void simulated_stream::reach_listener() {
  end& server = ends_[1];
  if (ends_[0].is_dead) return;
  if (is_forgotten(server)) {
    server = {.host = server.host,
              .power_cuts = server.host->power_cuts,
              .address = server.address,
              .window = wires_.options.buffer_bytes};
  }
  if (server.is_open || server.is_dead) return;  // The answer is on its way.
  simulated_socket* const listener =
      simulated_socket::bound_for(wires_, *server.host, SOCK_STREAM, server.address);
  if (listener == nullptr) {
    server.is_dead = true;
    return post(1, {packet::kind::reset});
  }
  if (listener->backlog.size() >= wires_.options.backlog) return;
  server.is_open = true;
  listener->backlog.push_back(shared_from_this());
  listener->notify();
  post(1, {packet::kind::opened});
}

int simulated_stream::send(unsigned side, std::string_view bytes) {
  end& own = ends_[side];
  if (own.error != 0 && !is_unix()) return -take_error(side);
  if (own.is_dead || own.has_finished) return -EPIPE;
  const std::size_t room = wires_.options.buffer_bytes - unacknowledged(side);
  if (room == 0 || !own.is_open) return -EAGAIN;
  const std::size_t count = wires_.cut(std::min(room, bytes.size()));
  own.unsent += bytes.substr(0, count);
  transmit(side);
  return static_cast<int>(count);
}

int simulated_stream::receive(unsigned side, std::span<char> buffer) {
  end& own = ends_[side];
  if (unread(side) == 0) {
    // TCP gives the end of a stream that had finished, whatever came after.
    if (own.peer_has_finished && !is_unix()) return 0;
    if (own.error != 0) return -take_error(side);
    return own.is_dead || own.peer_has_finished ? 0 : -EAGAIN;
  }
  const std::size_t count = own.received.copy(
      buffer.data(), wires_.cut(std::min(buffer.size(), unread(side))), own.taken);
  own.taken += count;
  if (own.taken >= unread(side)) own.received.erase(0, std::exchange(own.taken, 0));
  own.freed += count;
  if (own.freed > wires_.options.buffer_bytes / 4 && !own.is_dead) {
    post(side, {.what = packet::kind::room, .room = std::exchange(own.freed, 0)});
  }
  return static_cast<int>(count);
}

int simulated_stream::shutdown_write(unsigned side) {
  if (!has_peer(side)) return -ENOTCONN;
  ends_[side].has_finished = true;
  transmit(side);
  return 0;
}

void simulated_stream::close(unsigned side, bool resets) {
  end& own = ends_[side];
  const bool was_accepted = std::exchange(own.socket, nullptr) != nullptr;
  own.is_closed = own.has_finished = true;
  if (own.is_dead) return;
  if (is_unix()) {
    // All that a Unix socket has taken is with its peer already.
    end& other = ends_[1 - side];
    const bool has_unread = unread(side) > 0 || !other.unsent.empty();
    other.received += std::exchange(own.unsent, {});
    own.is_dead = true;
    return die(1 - side, has_unread || !was_accepted ? ECONNRESET : 0);
  }
  if (own.is_open && !resets && unread(side) == 0) return transmit(side);
  const bool was_open = own.is_open;
  die(side, 0);
  was_open ? post(side, {packet::kind::reset}) : own.on_wire.clear();
}

bool simulated_stream::has_peer(unsigned side) const noexcept {
  const end& own = ends_[side];
  return is_unix() ||
         (own.is_open && !own.is_dead && !(own.has_sent_finish && own.peer_has_finished));
}

unsigned simulated_stream::events(unsigned side) const noexcept {
  const end& own = ends_[side];
  const bool has_ended = own.is_dead || own.peer_has_finished;
  const bool has_room = own.is_open && unacknowledged(side) <= wires_.options.buffer_bytes / 2;
  unsigned present = 0;
  if (unread(side) > 0 || has_ended) present |= POLLIN;
  if (has_room || own.is_dead || own.has_finished) present |= POLLOUT;
  if (has_ended) present |= POLLRDHUP;
  if (own.is_dead || (own.peer_has_finished && own.has_finished)) present |= POLLHUP;
  if (own.error != 0) present |= POLLERR;
  return present;
}

void simulated_stream::die(unsigned side, int error) noexcept {
  end& own = ends_[side];
  if (std::exchange(own.is_dead, true)) return;
  own.error = error;
  own.unsent.clear();
  if (own.socket != nullptr) own.socket->notify();
}

void simulated_stream::transmit(unsigned side) {
  end& own = ends_[side];
  while (!own.is_dead && !own.unsent.empty() && own.window > 0) {
    const std::size_t count = wires_.cut(std::min(own.window, own.unsent.size()));
    packet piece{packet::kind::data, own.unsent.substr(0, count)};
    own.unsent.erase(0, count);
    own.window -= count;
    own.in_flight += count;
    post(side, std::move(piece));
  }
  if (!own.is_dead && own.has_finished && own.unsent.empty() &&
      !std::exchange(own.has_sent_finish, true)) {
    post(side, {packet::kind::finish});
  }
  if (!own.unsent.empty() && ends_[0].host != ends_[1].host && !std::exchange(own.will_probe, true))
    wires_.after_fault([self = shared_from_this(), side] { self->probe(side); });
  if (own.socket != nullptr) own.socket->notify();
}

/// An end that waits for room has nothing on the wire, so it would not notice a fault otherwise.
void simulated_stream::probe(unsigned side) {
  end& own = ends_[side];
  own.will_probe = false;
  if (own.is_dead || own.unsent.empty() || is_forgotten(own)) return;
  if (own.on_wire.empty()) post(side, {packet::kind::data});
  transmit(side);
}

void simulated_stream::post(unsigned side, packet sent) {
  if (ends_[0].host == ends_[1].host) return arrive(1 - side, sent);
  std::deque<packet>& wire = ends_[side].on_wire;
  sent.due = std::max(wires_.next_arrival(), wire.empty() ? time_point() : wire.back().due);
  if (wire.empty()) carry_at(sent.due, side);
  wire.push_back(std::move(sent));
}

void simulated_stream::carry_at(time_point when, unsigned side) {
  wires_.at(when, [self = shared_from_this(), side] { self->carry(side); });
}

void simulated_stream::carry(unsigned side) {
  end& own = ends_[side];
  if (own.on_wire.empty()) return;
  if (own.on_wire.front().due > wires_.now()) return carry_at(own.on_wire.front().due, side);
  if (!wires_.joins(*own.host, *ends_[1 - side].host)) return hold(side);
  own.held_since = never;
  const packet next = std::move(own.on_wire.front());
  own.on_wire.pop_front();
  if (!own.on_wire.empty()) carry_at(own.on_wire.front().due, side);
  if (is_forgotten(own) && next.what != packet::kind::reset) return;
  if (next.what == packet::kind::data && wires_.happens(wires_.options.reset_chance)) {
    die(0, ECONNRESET);
    return die(1, ECONNRESET);
  }
  arrive(1 - side, next);
}

void simulated_stream::hold(unsigned side) {
  end& own = ends_[side];
  wires_.after_repair([self = shared_from_this(), side] { self->carry(side); });
  if (own.held_since != never) return;
  own.held_since = wires_.now();
  wires_.at(wires_.now() + longest_silence,
            [self = shared_from_this(), side, since = own.held_since] {
              if (self->ends_[side].held_since != since) return;
              self->ends_[side].on_wire.clear();
              self->die(side, ETIMEDOUT);
            });
}

void simulated_stream::arrive(unsigned side, const packet& arrived) {
  using kind = packet::kind;
  end& own = ends_[side];
  end& other = ends_[1 - side];
  if (arrived.what == kind::open) return reach_listener();
  if (arrived.what == kind::reset) {
    return die(side, !own.is_open ? ECONNREFUSED : own.peer_has_finished ? EPIPE : ECONNRESET);
  }
  if (arrived.what == kind::data) {
    other.in_flight -= arrived.bytes.size();
    if (other.socket != nullptr) other.socket->notify();
  }
  if (own.is_dead || is_forgotten(own) || (own.is_closed && arrived.what == kind::data)) {
    die(side, 0);
    if (arrived.what != kind::room && !is_unix()) post(side, {kind::reset});
    return;
  }
  own.is_open = true;
  own.peer_has_finished |= arrived.what == kind::finish;
  own.window += arrived.room;
  if (arrived.what == kind::data) {
    own.received += arrived.bytes;
    own.last_arrival = wires_.now();
  }
  transmit(side);
}

}  // namespace weft::detail
