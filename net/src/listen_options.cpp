#include <weft/net/listen_options.hpp>

#include "core/src/observe/patient_write.hpp"
#include "net/src/inherited_sockets.hpp"
#include "reactor/src/io/socket_calls.hpp"

#include <fmt/core.h>

#include <unistd.h>
#include <cstdio>
#include <thread>

namespace weft::net {
namespace {

/// If standard output has no room, a thread waits for it, so that serving need not.
void announce(const std::string& line) {
  using weft::detail::write_patiently;
  if (write_patiently(STDOUT_FILENO, line, duration::zero())) return;
  std::thread([line] { write_patiently(STDOUT_FILENO, line, duration::max()); }).detach();
}

}  // namespace

listen_options::listen_options(command_line& options, std::uint16_t default_port)
    : options_(options), port_(default_port) {
  options.option(
      "--bind", "ADDRESS", [this](std::string_view text) { host_ = text; },
      fmt::format("Address, host name, unix:PATH or systemd:NAME to listen on (default: {})",
                  host_));
  options.option("--port", port_,
                 fmt::format("Port to listen on; 0 picks a free one (default: {})", port_));
  options.flag("--weft-reuse-port", binding_.reuse_port,
               "Share the port with the process that this one replaces");
}

listener listen_options::listen() const {
  const bool is_placed = options_.given("--bind") || options_.given("--port");
  const std::string address = detail::inherited_name_in(host_) ? host_
                              : !is_placed && detail::has_inherited()
                                  ? "systemd"
                                  : join_host_port(host_, port_);
  listener bound = net::listen(address, binding_);
  if (bound.native_handle() >= weft::detail::first_simulated_descriptor) return bound;
  static_cast<void>(std::fflush(stdout));  // what the program has printed comes first
  announce(fmt::format("listening on {}\n", bound.local_address().to_string()));
  return bound;
}

}  // namespace weft::net
