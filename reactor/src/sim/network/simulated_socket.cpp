#include "reactor/src/sim/network/simulated_socket.hpp"

#include "reactor/src/sim/network/simulated_stream.hpp"

#include <poll.h>
#include <algorithm>

namespace weft::detail {

unsigned simulated_socket::events() const noexcept {
  if (is_severed) return POLLERR | POLLHUP;
  if (stream) return stream->events(side);
  if (type == SOCK_DGRAM) return POLLOUT | (datagrams.empty() ? 0U : POLLIN);
  if (is_listening) return backlog.empty() ? 0U : POLLIN;
  return POLLOUT | POLLHUP;
}

void simulated_socket::notify() noexcept {
  if (watches.empty()) return;
  const unsigned present = events();
  std::erase_if(watches, [present](const watch& each) {
    if ((present & (each.request->events | POLLERR | POLLHUP)) == 0) return false;
    each.watcher->becomes_ready(*each.request);
    return true;
  });
}

int simulated_socket::option(int level, int name) const noexcept {
  const auto found = options.find({level, name});
  return found != options.end() ? found->second : 0;
}

simulated_socket* simulated_socket::bound_for(wires& between, const network_host& host, int type,
                                              const endpoint& target) {
  std::vector<simulated_socket*> takers;  // There are several with SO_REUSEPORT.
  for (simulated_socket* each : host.bound) {
    const bool takes = each->type == type && (type == SOCK_DGRAM || each->is_listening);
    if (takes && each->local && each->local->covers(target)) takers.push_back(each);
  }
  return takers.empty() ? nullptr : takers[between.below(takers.size())];
}

}  // namespace weft::detail
