// A weft-httpd that runs as a child, and does not outlive this process.
#pragma once

#include <weft/core/counters.hpp>
#include <weft/core/time.hpp>
#include <weft/net/address.hpp>
#include <weft/reactor/config.hpp>

#include <sys/types.h>
#include <filesystem>
#include <string>

namespace weft::compare {

class server_process {
 public:
  /// Returns once the server listens. Throws if it does not.
  server_process(const std::filesystem::path& program, const config& settings);
  server_process(const server_process&) = delete;
  server_process& operator=(const server_process&) = delete;
  ~server_process();

  [[nodiscard]] const net::address& address() const noexcept { return address_; }

  /// User and system time of all its threads so far.
  [[nodiscard]] duration cpu_time() const;

  /// From /metrics: its counters summed over the cores, and the driver that it uses.
  [[nodiscard]] counter_values counters() const;
  [[nodiscard]] std::string driver() const;

 private:
  void end() const noexcept;

  pid_t pid_ = -1;
  net::address address_;
};

}  // namespace weft::compare
