// Whether a program is ready for clients, as far as its sockets and its own word tell. Any thread
// may use it. The mutex guards every change, and `phase_` is atomic only so that `takes_clients` is
// cheap.
#pragma once

#include <weft/core/detail/relaxed.hpp>
#include <weft/core/event.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

namespace weft::detail {

class service_state {
 public:
  enum class phase : std::uint8_t { starting, ready, withdrawn, draining };

  /// A socket is about to wait for clients.
  void takes_clients() noexcept {
    if (phase_ != phase::starting) return;
    change([this] {
      if (phase_ == phase::starting) phase_ = phase::ready;
    });
  }

  /// The program drains once every `net::serve` has stopped accepting.
  void server_begins() noexcept {
    change([this] {
      ++servers_;
      phase_ = phase::ready;
    });
  }

  void server_drains() noexcept {
    change([this] {
      if (--servers_ == 0) phase_ = phase::draining;
    });
  }

  void declare(bool ready) noexcept {
    change([&] { declared_ = ready; });
  }

  /// The program has been asked to stop, and serves on for a while so that balancers can notice.
  void delay_stop() noexcept {
    change([this] { is_stop_delayed_ = true; });
  }

  [[nodiscard]] bool was_stop_delayed() const noexcept {
    const std::lock_guard hold(mutex_);
    return is_stop_delayed_;
  }

  [[nodiscard]] phase present() const noexcept {
    const std::lock_guard hold(mutex_);
    return phase_now();
  }

  /// `notice` is called when the program is first ready. It must not throw or suspend.
  void when_first_ready(std::function<void()> notice) noexcept {
    change([&] { ready_notice_ = std::move(notice); });
  }

  /// The event is set when `present` may next have changed.
  std::shared_ptr<event> next_change() {
    const std::lock_guard hold(mutex_);
    if (!changed_) changed_ = std::make_shared<event>();
    return changed_;
  }

 private:
  [[nodiscard]] phase phase_now() const noexcept {
    if (is_stop_delayed_) return phase::draining;
    if (!declared_ || phase_ == phase::draining) return phase_;
    return *declared_ ? phase::ready : phase::withdrawn;
  }

  void change(const auto& apply) noexcept {
    const std::lock_guard hold(mutex_);
    apply();
    if (ready_notice_ && phase_now() == phase::ready) std::exchange(ready_notice_, nullptr)();
    if (changed_) std::exchange(changed_, nullptr)->set();
  }

  mutable std::mutex mutex_;
  relaxed<phase> phase_{phase::starting};  // never `withdrawn`
  unsigned servers_ = 0;
  std::optional<bool> declared_;
  bool is_stop_delayed_ = false;
  std::function<void()> ready_notice_;
  std::shared_ptr<event> changed_;
};

/// The state of the calling core's runtime.
service_state& own_service(const char* operation) noexcept;

}  // namespace weft::detail
