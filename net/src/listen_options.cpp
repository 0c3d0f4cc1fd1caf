#include <weft/net/listen_options.hpp>

#include "core/src/observe/patient_write.hpp"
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
    : port_(default_port) {
  options.option(
      "--bind", "ADDRESS", [this](std::string_view text) { host_ = text; },
      fmt::format("Address, host name or unix:PATH to listen on (default: {})", host_));
  options.option("--port", port_,
                 fmt::format("Port to listen on; 0 picks a free one (default: {})", port_));
}

listener listen_options::listen() const {
  listener bound = net::listen(join_host_port(host_, port_));
  if (bound.native_handle() >= weft::detail::first_simulated_descriptor) return bound;
  static_cast<void>(std::fflush(stdout));  // what the program has printed comes first
  announce(fmt::format("listening on {}\n", bound.local_address().to_string()));
  return bound;
}

}  // namespace weft::net
