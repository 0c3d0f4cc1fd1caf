#include "net/src/grpc/balancer.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/net/http/errors.hpp>
#include <weft/net/http/version.hpp>
#include "net/src/host_and_port.hpp"
#include "net/src/http/target.hpp"
#include "net/src/http/text.hpp"

#include <fmt/core.h>

#include <random>
#include <stdexcept>

namespace weft::grpc::detail {
namespace {

constexpr std::size_t most_reply_header_bytes = std::size_t{64} << 10;

/// While another connection is being made, nothing tells a call that a full one has room again.
constexpr duration between_looks_for_room = std::chrono::milliseconds(2);

/// A process that is stopping may take a connection, though its successor has the same address.
constexpr int tries_past_stopping_servers = 3;

balancer::target target_at(std::string_view untrimmed, const client_options& options) {
  const std::string address(http::detail::trimmed(untrimmed, " \t\r\n"));
  const auto local = net::address::parse(address);
  const bool is_unix = local && local->family() == AF_UNIX;
  if (!is_unix &&
      (!net::detail::split_host_port(address) || !http::detail::is_host_and_port(address))) {
    throw std::invalid_argument(fmt::format(
        "a gRPC address is like orders:50051, [::1]:50051 or unix:PATH, not \"{}\"", address));
  }
  std::string authority(http::detail::trimmed(options.authority, " \t\r\n"));
  if (authority.empty()) authority = is_unix ? "localhost" : address;
  if (!http::detail::is_host_and_port(authority))
    throw std::invalid_argument(
        fmt::format("the authority \"{}\" is not a host's name", authority));
  const auto parts = net::detail::split_host_port(authority);
  return {address, authority,
          parts ? parts->host : std::string(http::detail::trimmed(authority, "[]"))};
}

/// Clients that have failed together should not all come back together. The clock is the source, so
/// that a simulation repeats.
duration jittered(duration length, time_point present) {
  std::minstd_rand random(static_cast<std::uint32_t>(present.time_since_epoch().count()));
  return time_span(length * std::uniform_real_distribution(0.8, 1.2)(random)).length();
}

}  // namespace

balancer::balancer(const std::vector<std::string>& addresses, client_options chosen)
    : options(std::move(chosen)), parts_(core_count()) {
  if (!http::http2_available())
    throw std::runtime_error("this build of weft has no gRPC: build it with -Dhttp2=enabled");
  if (addresses.empty()) throw std::invalid_argument("a gRPC client needs an address");
  if (std::min({options.first_backoff, options.longest_backoff, options.ping_after,
                options.idle_timeout}) <= duration())
    throw std::invalid_argument(
        "a gRPC client's back-off, ping_after and idle_timeout must be above 0");
  for (const std::string& each : addresses) targets_.push_back(target_at(each, options));
  for (std::size_t core = 0; core < parts_.size(); ++core) {
    parts_[core].endpoints.resize(targets_.size());
    parts_[core].next = core % targets_.size();
  }
}

result<balancer::choice> balancer::choose(bool waits_for_ready,
                                          const std::atomic<bool>& is_cancelled) {
  const unsigned core = this_core();
  core_part& part = parts_[core];
  for (time_point began = never;;) {
    if (const auto allowed = check_cancelled(); !allowed) return status(allowed.error());
    const time_point present = now();
    const bool is_first_look = began == never;
    if (is_first_look) began = present;
    bool has_hope = waits_for_ready;
    time_point next_look = current_deadline();

    weft::detail::wake_guard held(part.lock);
    if (is_cancelled) return status(make_error_code(std::errc::operation_canceled));
    for (std::size_t step = 0; step < targets_.size(); ++step) {
      const std::size_t index = (part.next + step) % targets_.size();
      endpoint& each = part.endpoints[index];
      for (const link_pointer& link : each.links) {
        if (link->has_room()) {
          part.next = index + 1;
          return choice{link, &targets_[index]};
        }
        if (link->takes_streams())
          next_look = std::min(next_look, present + between_looks_for_room);
      }
      // Addresses that fail in turn must not keep one call waiting for ever.
      const bool is_failing = each.backoff > duration();
      const bool may_try = is_first_look || waits_for_ready || !is_failing;
      if (!each.is_connecting && may_try && each.rests_until <= present)
        start_connecting(core, index, present);
      has_hope |= each.is_connecting && (!is_failing || each.began_connecting <= began);
      if (!each.is_connecting && waits_for_ready) next_look = std::min(next_look, each.rests_until);
    }
    if (!has_hope) return unreachable(part);
    const weft::detail::deadline_override until(next_look);
    weft::detail::waiter self;
    static_cast<void>(part.waiting.wait(self, held));
  }
}

void balancer::wake_choosers() noexcept {
  for (core_part& part : parts_) {
    weft::detail::wake_guard held(part.lock);
    part.waiting.grant_all(held);
  }
}

status balancer::unreachable(const core_part& part) const {
  constexpr std::size_t most_named = 3;
  std::string message = "cannot connect to ";
  for (std::size_t index = 0; index < std::min(targets_.size(), most_named); ++index) {
    message += fmt::format("{}{} ({})", index > 0 ? ", " : "", targets_[index].address,
                           part.endpoints[index].failure.message());
  }
  if (targets_.size() > most_named) message += " or any other address";
  return {code::unavailable, std::move(message)};
}

void balancer::start_connecting(unsigned core, std::size_t index, time_point present) {
  endpoint& each = parts_[core].endpoints[index];
  each.links.reserve(each.links.size() + 1);
  fibers_.spawn(http::detail::h2::for_link_on(core),
                [this, core, index] { keep_link(parts_[core], index); });
  each.is_connecting = true;
  each.began_connecting = present;
}

weft::result<balancer::link_pointer> balancer::connect(const target& where) {
  auto connected = net::connect(where.address);
  if (!connected) return connected.error();
  auto made = std::make_unique<net::connection>(std::move(*connected));
  if (options.tls) {
    const std::array<std::string, 1> protocols{"h2"};
    if (const auto secured = options.tls->handshake(*made, where.host, protocols); !secured)
      return secured.error();
  }
  return std::make_shared<http::detail::h2::client_link>(
      std::move(made), http::detail::h2::client_settings{.header_bytes = most_reply_header_bytes,
                                                         .idle_timeout = options.idle_timeout,
                                                         .ping_after = options.ping_after,
                                                         .response_ends_request = true});
}

/// Leaves the link's writer in `serving`.
weft::result<balancer::link_pointer> balancer::try_link(const target& where,
                                                        task<>& serving) noexcept {
  try {
    const time_point give_up = deadline_after(options.connect_timeout);
    weft::result<link_pointer> made = with_deadline(give_up, [&] { return connect(where); });
    if (!made) return made;
    const link_pointer& link = *made;
    serving = spawn({.name = "HTTP/2 output"}, [link] { link->serve(); });
    if (const auto heard = with_deadline(give_up, [&] { return link->await_settings(); }); !heard)
      return heard.error();
    return link->has_room() ? made : make_error_code(http::errc::stream_refused);
  } catch (const std::exception&) {
    return std::errc::not_enough_memory;
  }
}

void balancer::keep_link(core_part& part, std::size_t index) noexcept {
  task<> serving;
  weft::result<link_pointer> made = make_error_code(http::errc::stream_refused);
  for (int tries = 0;
       tries < tries_past_stopping_servers && made.error() == http::errc::stream_refused; ++tries)
    made = try_link(targets_[index], serving);
  note_outcome(part, index, made);
  if (!made) return;
  serving.join();
  const std::lock_guard held(part.lock);
  std::erase(part.endpoints[index].links, *made);
}

void balancer::note_outcome(core_part& part, std::size_t index,
                            const weft::result<link_pointer>& made) {
  const time_point present = now();
  weft::detail::wake_guard held(part.lock);
  endpoint& each = part.endpoints[index];
  each.is_connecting = false;
  each.failure = made.error();
  if (made) {
    each.links.push_back(*made);
    each.backoff = {};
  } else {
    const duration longer = std::max(options.first_backoff, time_span(each.backoff * 1.6).length());
    each.backoff = std::min(longer, options.longest_backoff);
    each.rests_until = deadline_after(jittered(each.backoff, present), present);
  }
  part.waiting.grant_all(held);
}

}  // namespace weft::grpc::detail
