#include "net/src/http/client/connection_pool.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/this_fiber.hpp>

#include <algorithm>
#include <mutex>
#include <stdexcept>

namespace weft::http::detail {

connection_pool::connection_pool(client_options chosen)
    : options(std::move(chosen)), parts_(core_count()) {
  if (options.most_connections == 0)
    throw std::invalid_argument("most_connections must be at least 1");
  if (options.version == version::http2 && !http2_available())
    throw std::invalid_argument("this build of weft has no HTTP/2: build it with -Dhttp2=enabled");
  if (options.version != version::http1 && http2_available()) protocols_.emplace_back("h2");
  if (options.version != version::http2) protocols_.emplace_back("http/1.1");
}

connection_pool::~connection_pool() {
  fibers_.raise(weft::detail::stop_level::cancel);
  fibers_.wait_for_members();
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
  if (options.tls) return options.tls->connect(address, protocols_);
  try {
    return usual_tls_.get([] { return tls::client(); }).connect(address, protocols_);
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
    std::erase_if(part.servers, [](const auto& each) { return each.second.is_unused(); });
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
  server_part& server = entry_->second;
  if (--server.leases == 0 && part.idle + part.links > pool_.options.most_idle) {
    for (const auto& each : server.shared) each->close_if_idle();
  }
  if (server.is_unused()) part.servers.erase(entry_);
}

void connection_pool::lease::drop() noexcept {
  if (peer_) std::exchange(peer_, nullptr)->reset();
  shared_.reset();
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
  if (take_existing(may_reuse)) return true;
  std::unique_lock<mutex> first;
  if (may_be_http2()) {
    if (const auto locked = entry_->second.connecting.acquire(); !locked) return locked.error();
    first = std::unique_lock(entry_->second.connecting, std::adopt_lock);
    if (take_existing(may_reuse)) return true;
    if (!may_be_http2()) first.unlock();
  }
  auto connected = pool_.connect(server_);
  if (!connected) return connected.error();
  const std::optional<tls::session> agreed = tls::session_of(**connected);
  const bool is_required = pool_.options.version == version::http2;
  const bool is_http2 = agreed ? agreed->protocol == "h2" : is_required;
  if (is_required && !is_http2) return make_error_code(errc::no_http2);
  if (agreed) {
    const std::lock_guard held(pool_.parts_[core_].lock);
    entry_->second.has_chosen_http1 = !is_http2;
  }
  if (is_http2) {
    if (const auto begun = share(std::move(*connected)); !begun) return begun.error();
    return false;
  }
  peer_ = std::move(*connected);
  peer_->split();
  return false;
}

bool connection_pool::lease::may_be_http2() noexcept {
  const version wanted = pool_.options.version;
  if (wanted != version::automatic || !server_.is_secure) return wanted == version::http2;
  const std::lock_guard held(pool_.parts_[core_].lock);
  return !entry_->second.has_chosen_http1;
}

/// A shared connection that has ended has no room, so `may_reuse` need not apply to those.
bool connection_pool::lease::take_existing(bool may_reuse) noexcept {
  for (; may_reuse && take_idle(); drop()) {
    // Input on an idle connection is its end, or else would be taken for the next response.
    if (!peer_->stream().has_input()) return true;
  }
  const std::lock_guard held(pool_.parts_[core_].lock);
  const auto& all = entry_->second.shared;
  const auto found = std::ranges::find_if(all, [](const auto& each) { return each->has_room(); });
  if (found != all.end()) shared_ = *found;
  return found != all.end();
}

result<void> connection_pool::lease::share(std::unique_ptr<net::connection> made) {
  const client_options& options = pool_.options;
  const auto link = std::make_shared<h2::client_link>(
      std::move(made), h2::client_settings{.header_bytes = options.header_bytes,
                                           .idle_timeout = options.idle_timeout,
                                           .ping_after = options.silence_timeout / 2});
  core_part& part = pool_.parts_[core_];
  {
    const std::lock_guard held(part.lock);
    entry_->second.shared.reserve(entry_->second.links + 1);
    pool_.fibers_.spawn(h2::for_link_on(core_), [link, &part, entry = entry_] {
      link->serve();
      const std::lock_guard again(part.lock);
      std::erase(entry->second.shared, link);
      --entry->second.links;
      --part.links;
      if (entry->second.is_unused()) part.servers.erase(entry);
    });
    ++entry_->second.links;
    ++part.links;
  }
  if (const auto begun = link->await_settings(); !begun) return begun;
  shared_ = link;
  // A server may allow no streams at all, and each try would then leave another connection.
  if (!link->has_room()) link->close_if_idle();
  // If it has ended already, its fiber may have left the list for good.
  const std::lock_guard held(part.lock);
  if (!link->has_ended()) entry_->second.shared.push_back(link);
  return {};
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
      pool_.fibers_.spawn({.core = core_, .name = "idle connections"},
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
