// A server under test, and what can be seen of it from outside. Every failure is an exception.
#pragma once

#include "common/child_process.hpp"

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::soak {

struct usage {
  /// Counts the memory that is anonymous and resident.
  std::size_t memory_kib = 0;
  std::size_t descriptors = 0;
};

class server {
 public:
  /// Starts the server, and returns once it listens.
  server(std::vector<std::string> command, std::chrono::seconds patience);

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  [[nodiscard]] usage present_usage() const;
  [[nodiscard]] duration cpu_time() const { return process_.cpu_time(); }

  /// Throws unless the server is running and has logged nothing unexpected.
  void check_health() const;

  /// Throws unless the server returns to the number of descriptors that it began with. Call this
  /// once every client has left.
  void check_descriptors_return() const;

  /// Sends SIGTERM, and throws unless the server then exits with status 0.
  void stop() const;

 private:
  void check_remarks() const;

  tools::child_process process_;
  std::chrono::seconds patience_;
  std::uint16_t port_ = 0;
  std::size_t descriptors_at_start_ = 0;
};

}  // namespace weft::soak
