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
  /// Returns once it listens. Throws, with the cause, if it does not.
  server(const experiment& settings, steal_mode mode);
  server(const server&) = delete;
  server& operator=(const server&) = delete;
  ~server() = default;

  [[nodiscard]] const net::address& address() const noexcept { return address_; }

  /// Of all its threads and processes so far, if that is known.
  [[nodiscard]] std::optional<duration> cpu_time() const;

  /// Empty if there is no way to ask a running server.
  [[nodiscard]] std::string metrics() const;

  /// Stops a child, and returns the metrics that it left. For any other server, `metrics()`.
  std::string finish();

  /// Throws if a child has ended, or does so within `patience`.
  void check_alive(duration patience = {}) const;

 private:
  /// Removed with all that is in it.
  struct scratch {
    scratch();
    scratch(const scratch&) = delete;
    scratch& operator=(const scratch&) = delete;
    ~scratch();

    std::filesystem::path folder;
  };

  void await_listening();
  [[nodiscard]] std::string last_words() const;

  const experiment& settings_;
  net::address address_;
  std::unique_ptr<scratch> scratch_;
  std::unique_ptr<tools::child_process> child_;
};

}  // namespace weft::compare
