#include <weft/core/interval.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/core/this_fiber.hpp>

#include <stdexcept>

namespace weft {

interval::interval(time_span period, missed_ticks policy)
    : period_(period.length()), next_(deadline_after(period)), policy_(policy) {
  if (period_ == duration::zero()) {
    throw std::invalid_argument("an interval's period must be above zero");
  }
}

result<void> interval::tick() noexcept {
  detail::require_fiber("interval::tick()");
  const auto slept = sleep_until(next_);
  if (slept) ticked(now());
  return slept;
}

void interval::ticked(time_point when) noexcept {
  const duration late = when - next_;
  if (late >= period_ && policy_ == missed_ticks::skip) next_ = when - late % period_;
  if (late >= period_ && policy_ == missed_ticks::delay) next_ = when;
  next_ = deadline_after(period_, next_);
}

}  // namespace weft
