// A client that behaves well most of the time, and checks every answer that it waits for.
#pragma once

#include "model.hpp"
#include "wire.hpp"

#include <atomic>
#include <chrono>
#include <optional>

namespace weft::soak {

/// What all the clients of one server have done.
struct tally {
  std::atomic<std::uint64_t> answers{0};
  std::atomic<std::uint64_t> connections{0};
  std::atomic<std::uint64_t> resets{0};
  std::atomic<std::uint64_t> stalls{0};
  std::atomic<std::uint64_t> floods{0};
  shared_counter total;
};

struct client_settings {
  std::uint64_t seed = 1;
  std::chrono::seconds patience{60};
  /// The mean pause between two rounds.
  std::chrono::milliseconds pause{20};
};

class client {
 public:
  client(unsigned number, model_maker make_model, const client_settings& settings, tally& done);

  /// Pauses, and then either makes one exchange or misbehaves in one way. Throws if the server is
  /// at fault.
  void play_round(std::uint16_t port);

  /// Checks every value that the model knows against the server, and then disconnects.
  void audit(std::uint16_t port);

 private:
  wire& connected(bool narrow = false);
  void leave();
  void reset();
  void wait_up_to(std::chrono::microseconds longest);
  void check(const batch& sent);

  void exchange(const batch& requests);
  void stall_within_request();
  void abandon_within_request();
  void abandon_answer();
  void stop_reading();

  client_settings settings_;
  tally& done_;
  dice random_;
  std::unique_ptr<model> model_;
  std::uint16_t port_ = 0;
  std::optional<wire> wire_;
};

}  // namespace weft::soak
