// The kernel's part of sockets, for all hosts of a simulation.
#pragma once

#include "reactor/src/io/socket_calls.hpp"
#include "reactor/src/sim/network/simulated_socket.hpp"

#include <map>
#include <string>

namespace weft::detail {

/// The program on whose behalf the running CPU makes a call.
struct socket_user {
  network_host* host = nullptr;
  bool is_dead = false;
  std::function<void()> has_begun_to_listen{};
};

class simulated_network final : public socket_calls {
 public:
  /// `user()` gives the present caller, and `charge(is_transfer)` makes it pay for a call.
  simulated_network(wires& between, std::function<socket_user&()> user, void (*charge)(bool));
  ~simulated_network();

  int open(int family, int type) noexcept override;
  void close(int fd) noexcept override;
  int make_non_blocking(int /*fd*/) noexcept override { return 0; }
  bool clear_abandoned_file(const char* /*path*/, const sockaddr* /*local*/,
                            socklen_t /*size*/) noexcept override {
    return true;
  }
  int bind(int fd, const sockaddr* local, socklen_t size) noexcept override;
  int listen(int fd) noexcept override;
  int connect(int fd, const sockaddr* peer, socklen_t size) noexcept override;
  int shutdown_write(int fd) noexcept override;
  int attempt(const io_request& request) noexcept override;
  int bytes_in(int fd, queue which) noexcept override;
  int address_of(int fd, bool of_peer, sockaddr_storage& into) noexcept override;
  int set_option(int fd, int level, int name, std::span<const std::byte> value) noexcept override;
  int get_option(int fd, int level, int name, int& value) noexcept override;
  duration wall_clock() noexcept override { return wires_.now().time_since_epoch(); }

  // These three are for drivers.

  /// It is `attempt` without the charge. What it sends leaves after `lag`.
  int carry_out(const io_request& request, duration lag) noexcept;

  /// For a request that has just given -EAGAIN.
  void watch(io_request& request, socket_watcher& watcher) noexcept;

  /// False if it was not being watched.
  bool stop_watching(const io_request& request) noexcept;

  /// Takes a program's sockets from it. They are closed, unless its host has no power.
  void sever(socket_user& killed) noexcept;

  /// One line for each request that waits.
  [[nodiscard]] std::string describe_waits() const;

 private:
  /// Runs `work(socket)`, or gives the error for a descriptor that is of no use.
  int with_socket(int fd, const auto& work) noexcept;

  int add(simulated_socket made);
  static void release(simulated_socket& socket);
  int bind(simulated_socket& socket, endpoint wanted);
  int accept(simulated_socket& listener);
  int receive(simulated_socket& socket, msghdr& message);
  int send(simulated_socket& socket, const msghdr& message);

  wires& wires_;
  std::function<socket_user&()> user_;
  void (*charge_)(bool);
  std::map<int, simulated_socket> sockets_;
};

}  // namespace weft::detail
