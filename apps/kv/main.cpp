// weft-kv: a sharded, durable key-value store that speaks the Redis protocol.
#include <weft/weft.hpp>
#include "kv/memory/process_memory.hpp"
#include "kv/options.hpp"
#include "kv/protocol/session.hpp"
#include "kv/storage/copies.hpp"
#include "kv/store.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <algorithm>
#include <optional>
#include <tuple>

namespace weft::kv {
namespace {

constexpr std::size_t client_stack_size = std::size_t{256} << 10;

/// Clients must not take the descriptors that the log needs for its next file, or the address space
/// that is meant for keys.
std::size_t most_connections(std::optional<std::int64_t> address_space) {
  const std::size_t needed_otherwise = 20 + std::size_t{3} * core_count();
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  const std::size_t most = std::max(descriptors.rlim_cur, needed_otherwise + 1) - needed_otherwise;
  if (!address_space) return most;
  constexpr std::size_t with_guard_and_buffers = client_stack_size + (std::size_t{80} << 10);
  return std::min(most, static_cast<std::size_t>(*address_space) / 8 / with_guard_and_buffers + 1);
}

/// Idle clients may stay for ever, so this is what finds those whose host has gone. The times are
/// Redis's. A Unix socket refuses them, and needs none.
void keep_alive(net::socket& peer) noexcept {
  std::ignore = peer.set_option(IPPROTO_TCP, TCP_KEEPIDLE, 300) &&
                peer.set_option(IPPROTO_TCP, TCP_KEEPINTVL, 100) &&
                peer.set_option(IPPROTO_TCP, TCP_KEEPCNT, 3) &&
                peer.set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
}

void serve(const options& chosen, const tls::listen_options& where) {
  const std::size_t most_clients = most_connections(available_address_space());
  store keys(chosen.memory_only ? std::nullopt : std::optional(chosen.storage),
             memory_limits::choose(chosen.max_memory, available_memory()));
  statistics counts;
  net::serve(
      where.listen(),
      {.mobility = mobile, .most_connections = most_clients, .stack_size = client_stack_size},
      [&](net::connection& peer) {
        keep_alive(peer.socket());
        serve_client(peer, keys, counts, std::chrono::seconds(chosen.timeout_seconds));
      });
}

}  // namespace
}  // namespace weft::kv

int main(int argc, char** argv) {
  weft::kv::configure_allocator();
  weft::command_line line("A key-value store for Redis clients.");
  weft::tls::listen_options where(line, 6379);
  weft::kv::options chosen(line);
  return weft::run(line, argc, argv, [&] {
    chosen.check(line);
    if (!chosen.back_up_to.empty()) {
      weft::kv::back_up(chosen.storage.folder, chosen.back_up_to);
    } else if (!chosen.salvage_to.empty()) {
      constexpr int something_lost = 3;
      return weft::kv::salvage(chosen.storage.folder, chosen.salvage_to) ? 0 : something_lost;
    } else {
      weft::kv::serve(chosen, where);
    }
    return 0;
  });
}
