// Waiting for the first of several channels, events and timers.
//
//   auto chosen = weft::select(weft::on_receive(jobs, [&](weft::result<job> next) { ... }),
//                              weft::on_timeout(1s, [&] { ... }));
//
// Exactly one case happens. The others neither receive nor send anything, so no message is lost.
#pragma once

#include <weft/core/broadcast.hpp>
#include <weft/core/channel.hpp>
#include <weft/core/detail/outcome.hpp>
#include <weft/core/detail/select_case.hpp>
#include <weft/core/event.hpp>
#include <weft/core/interval.hpp>

#include <array>
#include <type_traits>
#include <utility>

namespace weft {

/// Calls `handler(result<T>)` with what `receive` would return. A closed channel is always ready.
template <class T, class F>
auto on_receive(const receiver<T>& source, F handler) {
  return detail::handled_case<detail::receive_case<const receiver<T>>, F>(std::move(handler),
                                                                          source);
}

template <class T, class F>
auto on_receive(subscription<T>& source, F handler) {
  return detail::handled_case<detail::receive_case<subscription<T>>, F>(std::move(handler), source);
}

/// Calls `handler(result<void>)`. `item` is moved from only if it was sent.
template <class T, class F>
auto on_send(const sender<T>& target, T& item, F handler) {
  return detail::handled_case<detail::send_case<T>, F>(std::move(handler), target, item);
}

template <class F>
auto on_event(event& flag, F handler) {
  return detail::handled_case<detail::event_case, F>(std::move(handler), flag);
}

/// This case happens if no other has happened within `timeout`. Another case that is ready always
/// wins, even if `timeout` is zero.
template <class F>
auto on_timeout(time_span timeout, F handler) {
  return detail::handled_case<detail::time_case, F>(std::move(handler), deadline_after(timeout),
                                                    true);
}

/// This case is ready from `when` on, and competes equally with the other cases that are ready.
template <class F>
auto on_time(time_point when, F handler) {
  return detail::handled_case<detail::time_case, F>(std::move(handler), when, false);
}

/// Like `on_time`, for the next tick of `ticks`.
template <class F>
auto on_tick(interval& ticks, F handler) {
  return on_time(ticks.next_tick(), [&ticks, handler = std::move(handler)]() mutable {
    ticks.ticked(now());
    return handler();
  });
}

/// Waits for one case, picking at random among those that are ready. Runs its handler on this fiber
/// and returns the handler's value as a `result` (a handler's own `result` is not wrapped again).
/// Fails, with no case having happened, if the fiber is cancelled or its deadline passes.
template <std::derived_from<detail::select_case>... Cases>
auto select(Cases&&... cases) -> detail::flat_result<std::common_type_t<decltype(cases.run())...>> {
  using value = std::common_type_t<decltype(cases.run())...>;
  const std::array<detail::select_case*, sizeof...(Cases)> all{&cases...};
  const auto chosen = detail::choose(all);
  if (!chosen) return detail::failure_as<detail::flat_result<value>>(chosen.error());

  detail::value_slot<value> returned;
  std::size_t index = 0;
  const auto run_if_chosen = [&](auto& each) {
    auto run = [&each]() -> value { return each.run(); };
    if (index++ == *chosen) returned.fill(run);
  };
  (run_if_chosen(cases), ...);
  return detail::as_flat_result(returned);
}

}  // namespace weft
