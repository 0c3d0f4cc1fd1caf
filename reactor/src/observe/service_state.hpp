// Whether a program is ready for clients, as far as its sockets and its own word tell. Any thread
// may use it. The mutex guards every change, and `phase_` is atomic only so that `takes_clients` is
// cheap.
#pragma once

#include <weft/core/detail/relaxed.hpp>

#include <cstdint>
#include <mutex>
#include <optional>

namespace weft::detail {

class service_state {
 public:
  enum class phase : std::uint8_t { starting, ready, withdrawn, draining };

  /// A socket is about to wait for clients.
  void takes_clients() noexcept {
    if (phase_ != phase::starting) return;
    const std::lock_guard hold(mutex_);
    if (phase_ == phase::starting) phase_ = phase::ready;
  }

  /// The program drains once every `net::serve` has stopped accepting.
  void server_begins() noexcept {
    const std::lock_guard hold(mutex_);
    ++servers_;
    phase_ = phase::ready;
  }

  void server_drains() noexcept {
    const std::lock_guard hold(mutex_);
    if (--servers_ == 0) phase_ = phase::draining;
  }

  void declare(bool ready) noexcept {
    const std::lock_guard hold(mutex_);
    declared_ = ready;
  }

  [[nodiscard]] phase present() const noexcept {
    const std::lock_guard hold(mutex_);
    if (!declared_ || phase_ == phase::draining) return phase_;
    return *declared_ ? phase::ready : phase::withdrawn;
  }

 private:
  mutable std::mutex mutex_;
  relaxed<phase> phase_{phase::starting};  // never `withdrawn`
  unsigned servers_ = 0;
  std::optional<bool> declared_;
};

/// The state of the calling core's runtime.
service_state& own_service(const char* operation) noexcept;

}  // namespace weft::detail
