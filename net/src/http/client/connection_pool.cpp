#include "net/src/http/client/connection_pool.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/this_fiber.hpp>

#include <mutex>
#include <stdexcept>

namespace weft::http::detail {

connection_pool::connection_pool(client_options chosen)
    : options(std::move(chosen)), parts_(core_count()) {
  if (options.most_connections == 0)
    throw std::invalid_argument("most_connections must be at least 1");
}

connection_pool::~connection_pool() {
  reapers_.raise(weft::detail::stop_level::cancel);
  reapers_.wait_for_members();
  for (const core_part& part : parts_) {
    for (const auto& [name, server] : part.servers) {
      if (server.leases > 0)
        weft::detail::panic("an http::client was destroyed before one of its responses");
    }
  }
}

result<std::unique_ptr<net::connection>> connection_pool::connect(const url& server) {
  const std::string address = net::join_host_port(server.host, server.port);
  if (!server.is_secure) {
    auto connected = net::connect(address);
    if (!connected) return connected.error();
    return std::make_unique<net::connection>(std::move(*connected));
  }
  if (options.tls) return options.tls->connect(address);
  try {
    return usual_tls_.get([] { return tls::client(); }).connect(address);
  } catch (const std::system_error& interrupted) {
    return interrupted.code();
  }
}

void connection_pool::close_expired(core_part& part) {
  // Connections that expire at nearly the same time go together, since each round visits every
  // server.
  const duration slack = options.idle_timeout / 16;
  for (time_point next = deadline_after(options.idle_timeout);
       next != never && sleep_until(next);) {
    std::vector<std::unique_ptr<net::connection>>
        expired;  // They close after the lock is released.
    const std::lock_guard held(part.lock);
    const time_point limit = now() + slack;
    next = never;
    for (auto& [name, server] : part.servers) {
      for (; !server.idle.empty() && server.idle.front().expires <= limit;
           server.idle.pop_front()) {
        expired.push_back(std::move(server.idle.front().peer));
      }
      if (!server.idle.empty()) next = std::min(next, server.idle.front().expires);
    }
    part.idle -= expired.size();
    std::erase_if(part.servers, [](const auto& each) {
      return each.second.leases == 0 && each.second.idle.empty();
    });
    part.has_reaper = next != never;
  }
}

connection_pool::lease::lease(connection_pool& pool, const url& server)
    : pool_(pool), server_(server), core_(this_core()) {
  core_part& part = pool.parts_[core_];
  std::string origin = server.origin();
  const std::lock_guard held(part.lock);
  entry_ = part.servers.try_emplace(std::move(origin), pool.options.most_connections).first;
  ++entry_->second.leases;
}

connection_pool::lease::~lease() {
  drop();
  permit_.reset();
  core_part& part = pool_.parts_[core_];
  const std::lock_guard held(part.lock);
  if (--entry_->second.leases == 0 && entry_->second.idle.empty()) part.servers.erase(entry_);
}

void connection_pool::lease::drop() noexcept {
  if (peer_) std::exchange(peer_, nullptr)->reset();
}

result<bool> connection_pool::lease::acquire(bool may_reuse) {
  drop();
  return with_timeout(pool_.options.connect_timeout, [&] { return acquire_in_time(may_reuse); });
}

result<bool> connection_pool::lease::acquire_in_time(bool may_reuse) {
  if (!permit_) {
    auto granted = entry_->second.room.acquire();
    if (!granted) return granted.error();
    permit_ = std::move(*granted);
  }
  for (; may_reuse && take_idle(); drop()) {
    // Input on an idle connection is its end, or else would be taken for the next response.
    if (!peer_->stream().has_input()) return true;
  }
  auto connected = pool_.connect(server_);
  if (!connected) return connected.error();
  peer_ = std::move(*connected);
  peer_->split();
  return false;
}

/// The newest is the likeliest to be alive, and taking it lets the others expire.
bool connection_pool::lease::take_idle() noexcept {
  core_part& part = pool_.parts_[core_];
  std::deque<idle_connection>& idle = entry_->second.idle;
  const std::lock_guard held(part.lock);
  if (idle.empty()) return false;
  peer_ = std::move(idle.back().peer);
  idle.pop_back();
  --part.idle;
  return true;
}

void connection_pool::lease::give_back() noexcept {
  idle_connection returned{std::move(peer_), deadline_after(pool_.options.idle_timeout)};
  core_part& part = pool_.parts_[core_];
  try {
    const std::lock_guard held(part.lock);
    if (part.idle >= pool_.options.most_idle) return;
    if (!part.has_reaper) {
      pool_.reapers_.spawn({.core = core_, .name = "idle connections"},
                           [&pool = pool_, &part] { pool.close_expired(part); });
      part.has_reaper = true;
    }
    entry_->second.idle.push_back(std::move(returned));
    ++part.idle;
  } catch (const std::exception&) {
    // Without memory or a stack for keeping it, the connection is closed.
  }
}

}  // namespace weft::http::detail
