// The server of one run: a child that is started for it, or one that is running already.
#pragma once

#include "common/child_process.hpp"
#include "compare/run/experiment.hpp"

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace weft::compare {

class server {
 public:
  /// What the server has used so far. Each figure is empty if it is not known.
  struct usage {
    std::optional<duration> cpu_time;
    std::optional<duration> run_queue_wait;
    std::string metrics;  ///< Empty if there is no way to ask a running server for them.
  };

  /// Returns once the server listens. Throws, with the cause, if it never does.
  server(const experiment& settings, steal_mode mode);
  server(const server&) = delete;
  server& operator=(const server&) = delete;
  ~server() = default;

  [[nodiscard]] const net::address& address() const noexcept { return address_; }

  /// Returns the CPU time that all the server's threads and processes have used so far, if that is
  /// known.
  [[nodiscard]] std::optional<duration> cpu_time() const;

  [[nodiscard]] usage read_usage() const;

  /// Stops a server that was started for this run, and returns the metrics that it left.
  std::string stop();

  /// Throws if a child has ended, or does so within `patience`.
  void check_alive(duration patience = {}) const;

 private:
  /// A temporary folder, which the destructor removes with all that is in it.
  struct scratch {
    scratch();
    scratch(const scratch&) = delete;
    scratch& operator=(const scratch&) = delete;
    ~scratch();

    std::filesystem::path folder;
  };

  void await_listening();
  [[nodiscard]] std::string metrics() const;
  [[nodiscard]] std::string last_words() const;

  const experiment& settings_;
  net::address address_;
  std::unique_ptr<scratch> scratch_;
  std::unique_ptr<tools::child_process> child_;
};

}  // namespace weft::compare
