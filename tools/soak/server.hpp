// A server under test, and what can be seen of it from outside. Every failure is an exception.
#pragma once

#include "common/child_process.hpp"

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::soak {

struct usage {
  std::size_t memory_kib = 0;  ///< Anonymous and resident.
  std::size_t descriptors = 0;
};

class server {
 public:
  /// Returns once it listens.
  server(std::vector<std::string> command, std::chrono::seconds patience);

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  [[nodiscard]] usage present_usage() const;
  [[nodiscard]] duration cpu_time() const { return process_.cpu_time(); }

  /// It must be running, and must have said nothing unexpected.
  void check_health() const;

  /// With no client left, it must come back to the descriptors that it began with.
  void check_descriptors_return() const;

  /// It must exit with 0 on SIGTERM.
  void stop() const;

 private:
  void check_remarks() const;

  tools::child_process process_;
  std::chrono::seconds patience_;
  std::uint16_t port_ = 0;
  std::size_t descriptors_at_start_ = 0;
};

}  // namespace weft::soak
