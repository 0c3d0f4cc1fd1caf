// One client's knowledge of what a server must answer.
//
// A client has keys of its own, whose values it knows exactly. It also shares some with all other
// clients, and checks what must hold of them whatever the order.
#pragma once

#include "wire.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace weft::soak {

/// A request takes effect in the model only when its answer is checked. So a request that is never
/// sent whole must have no effect in the server.
struct request {
  std::string bytes;
  std::function<void(wire&)> check_answer;
};

/// Requests that are sent together.
using batch = std::vector<request>;

class model {
 public:
  model() = default;
  model(const model&) = delete;
  model& operator=(const model&) = delete;
  virtual ~model() = default;

  virtual request any() = 0;

  /// Returns a request that may be sent and then abandoned. The model stays right whether or not
  /// the server carries it out.
  virtual request disposable() = 0;

  /// Returns requests whose answers overflow a connection with small buffers. Only the first may
  /// change anything in the server.
  virtual batch flood() = 0;

  /// Returns requests that check all of the client's own keys.
  virtual batch audit() = 0;
};

class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}

  /// Returns a number below `bound`. The standard distributions are avoided, because their results
  /// differ between libraries.
  unsigned below(std::size_t bound) { return static_cast<unsigned>(engine_() % bound); }

 private:
  std::mt19937_64 engine_;
};

/// A counter in the server that all clients increment. An answer must be above every answer that
/// had arrived before its request was made, and no more than the requests that have been made.
class shared_counter {
 public:
  /// Must be called once for each request that increments the counter. Returns the check for that
  /// request's answer.
  std::function<void(const std::string&)> increment() {
    ++asked_;
    return [this, floor = highest_.load()](const std::string& answer) {
      const std::uint64_t value = std::strtoull(answer.c_str(), nullptr, 10);
      const std::uint64_t ceiling = asked_;
      expect_answer(value > floor && value <= ceiling, answer,
                    fmt::format("from {} to {}", floor + 1, ceiling));
      for (auto seen = highest_.load();
           seen < value && !highest_.compare_exchange_weak(seen, value);) {
      }
    };
  }

 private:
  std::atomic<std::uint64_t> asked_{0};
  std::atomic<std::uint64_t> highest_{0};
};

/// `random` and `total` must outlive the model.
using model_maker = std::unique_ptr<model> (*)(unsigned client, dice& random,
                                               shared_counter& total);
std::unique_ptr<model> make_kv_model(unsigned client, dice& random, shared_counter& total);
std::unique_ptr<model> make_http_model(unsigned client, dice& random, shared_counter& total);

}  // namespace weft::soak
