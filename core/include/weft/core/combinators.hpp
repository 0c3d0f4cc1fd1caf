// Running several functions at once. Each gets a fiber, may borrow the caller's locals, and has
// ended when the call returns.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/outcome.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/result.hpp>
#include <weft/core/scope.hpp>

#include <atomic>
#include <concepts>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>

namespace weft {
namespace detail {

/// Calls `function` and returns its value, or `std::monostate` if it returns void.
template <class F>
auto value_or_nothing(F& function) {
  if constexpr (std::is_void_v<std::invoke_result_t<F&>>) {
    function();
    return std::monostate();
  } else {
    return function();
  }
}

template <class F>
using storable = decltype(value_or_nothing(std::declval<F&>()));

/// Like `value_or_nothing`, but unwraps a `result`, and throws if that is an error.
template <class F>
auto value_or_throw(F& function) {
  if constexpr (is_result<value_of<F&>>) {
    auto unwrap = [&] { return function().value(); };
    return value_or_nothing(unwrap);
  } else {
    return value_or_nothing(function);
  }
}

template <class F>
using unwrapped = decltype(value_or_throw(std::declval<F&>()));

template <std::size_t... Index, class... F>
auto wait_all(std::index_sequence<Index...> /*indices*/, F&... functions) {
  std::tuple<value_slot<unwrapped<F>>...> values;
  with_scope([&](scope& fibers) {
    const auto start = [&fibers](auto& slot, auto& function) {
      fibers.spawn([&] {
        auto run = [&] { return value_or_throw(function); };
        slot.fill(run);
      });
    };
    (start(std::get<Index>(values), functions), ...);
  });
  return std::tuple<unwrapped<F>...>(std::get<Index>(values).take()...);
}

template <std::size_t... Index, class... F>
auto wait_first(std::index_sequence<Index...> /*indices*/, F&... functions) {
  using winner = std::variant<storable<F>...>;
  outcome<winner> first;
  // The fiber that sets this flag writes `first`. The scope's join publishes that to the caller.
  std::atomic<bool> decided{false};
  with_scope([&](scope& fibers) {
    const auto start = [&](auto index, auto& function) {
      fibers.spawn([&, index] {
        outcome<winner> own;
        own.capture([&] { return winner(index, value_or_nothing(function)); });
        if (decided.exchange(true, std::memory_order_relaxed)) return;
        first.capture([&] { return own.take(); });
        fibers.cancel();
      });
    };
    (start(std::in_place_index<Index>, functions), ...);
  });
  return first.take();
}

result<void> parallel_for(std::size_t count, std::size_t limit,
                          function_ref<void(std::size_t)> piece);

}  // namespace detail

/// Runs the functions concurrently and returns a tuple of their values, with each `result`
/// unwrapped. The first failure (an exception, or a `result` that is an error) cancels the other
/// functions and is thrown.
template <std::invocable... F>
auto wait_all(F&&... functions) {
  detail::require_fiber("wait_all()");
  return detail::wait_all(std::index_sequence_for<F...>(), functions...);
}

/// Returns the value of the first function to end, in a variant whose index says which, or throws
/// its exception. The others are cancelled and awaited. One of them may have succeeded too, and its
/// value is dropped: where nothing may be lost, use `select`.
template <std::invocable... F>
  requires(sizeof...(F) > 0)
auto wait_first(F&&... functions) {
  detail::require_fiber("wait_first()");
  return detail::wait_first(std::index_sequence_for<F...>(), functions...);
}

/// Calls `piece(0)` to `piece(count - 1)` from at most `limit` mobile fibers, which start spread
/// over the cores and take the next index when they are free. A `limit` of 0 is one for each core.
///
/// A piece fails by throwing, or by returning a `result` that is an error: the first failure stops
/// the rest and is thrown. If cancellation or the deadline kept a piece from starting, the call
/// returns that error.
template <std::invocable<std::size_t> F>
result<void> parallel_for(std::size_t count, std::size_t limit, F&& piece) {
  return detail::parallel_for(count, limit, [&piece](std::size_t index) {
    detail::run_or_throw([&] { return piece(index); });
  });
}

template <std::invocable<std::size_t> F>
result<void> parallel_for(std::size_t count, F&& piece) {
  return parallel_for(count, 0, piece);
}

}  // namespace weft
