// The listening sockets that systemd has handed to this process, as sd_listen_fds(3) describes.
#pragma once

#include <weft/net/listener.hpp>

#include <optional>
#include <string_view>

namespace weft::net::detail {

/// The NAME in "systemd:NAME", and an empty one for "systemd". Any other address gives nothing, and
/// so does "systemd:80", which is a host with a port.
std::optional<std::string_view> inherited_name_in(std::string_view address) noexcept;

/// Whether one is left to take. Any thread may call these.
bool has_inherited();

/// An empty name stands for any. Throws `std::system_error` if there is no such socket, or if it is
/// not one that listens.
listener take_inherited(std::string_view name);

}  // namespace weft::net::detail
