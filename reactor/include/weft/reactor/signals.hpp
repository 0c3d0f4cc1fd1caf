// Signals as messages on a channel.
#pragma once

#include <weft/core/channel.hpp>
#include <weft/core/result.hpp>

#include <initializer_list>
#include <memory>

namespace weft {

/// While a listener lives, its signals are caught, whichever thread they reach. Afterwards they are
/// handled as before. Under `weft::run`, listening for SIGINT or SIGTERM takes that signal over. A
/// listener must be made and destroyed in a fiber.
class signal_listener {
 public:
  /// Throws `std::invalid_argument` for a signal that cannot be caught, that reports a fault, that
  /// the runtime uses for pokes, or that has a listener already.
  explicit signal_listener(std::initializer_list<int> signals);
  signal_listener(const signal_listener&) = delete;
  signal_listener& operator=(const signal_listener&) = delete;
  ~signal_listener();

  /// Waits for a signal, and returns its number. Repeats that come before it is taken may merge.
  result<int> receive() const noexcept;

  /// For `on_receive` in a `select`.
  [[nodiscard]] const receiver<int>& channel() const noexcept { return arrivals_; }

 private:
  class relay;

  receiver<int> arrivals_;
  std::unique_ptr<relay> relay_;
};

}  // namespace weft
