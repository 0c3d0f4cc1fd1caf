// One core's own steps in watch.hpp's and patrol.hpp's protocols. Only that core uses it, and only
// while its mode is `on`.
#pragma once

#include "steal/src/gang.hpp"

#include <utility>

namespace weft::detail {

class watched_core {
 public:
  watched_core(gang& members, unsigned core) noexcept
      : gang_(members), lookout_(members.lookout()), gauge_(members.gauge_of(core)), core_(core) {}

  /// Returns whether there is an alert.
  bool turn_begins(time_point now) noexcept {
    gauge_.turn_begins(now);
    if (std::exchange(busy_, true)) {
      lookout_.stays_busy(core_, now);
    } else {
      lookout_.becomes_busy(core_, now);
      lookout_.stand_down(core_);
    }
    gang_.rounds().turn_begins(now);
    const bool alert = lookout_.is_alert(now);
    if (!std::exchange(has_asked_for_watcher_, alert) && alert && !lookout_.has_watcher()) {
      gang_.summon_near(core_);
    }
    return alert;
  }

  void turn_ends(time_point start, time_point now, bool was_spare) noexcept {
    const duration length = gauge_.turn_ends(now - start, was_spare);
    if (length < lookout_.long_turn()) return;
    lookout_.note_long_turn(length, now);
    has_asked_for_watcher_ = false;  // An earlier alert may have ended during the turn.
  }

  void becomes_idle(time_point now) noexcept {
    has_asked_for_watcher_ = false;
    if (std::exchange(busy_, false)) lookout_.becomes_idle(core_, now);
  }

 private:
  gang& gang_;
  watch& lookout_;
  turn_gauge& gauge_;
  unsigned core_;
  bool busy_ = false;
  bool has_asked_for_watcher_ = false;
};

}  // namespace weft::detail
