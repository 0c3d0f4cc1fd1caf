// Initialisation that happens once, and may wait.
//
// A local static and `std::call_once` block the thread of the second caller. If the first caller is
// a fiber that is suspended on that same thread, the core hangs. `weft::call_once` and `once<T>`
// suspend only the calling fiber.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/relaxed.hpp>
#include <weft/core/mutex.hpp>

#include <atomic>
#include <concepts>
#include <optional>

namespace weft {

class once_flag {
 public:
  /// For `call_once` and `once<T>`. `operation` names the caller in messages.
  void run(const char* operation, detail::function_ref<void()> work) {
    if (!done_.load(std::memory_order_acquire)) take_turn(operation, work);
  }

 private:
  void take_turn(const char* operation, detail::function_ref<void()> work);

  std::atomic<bool> done_{false};  // releases what the work wrote to callers that take no lock
  detail::lock_units turn_{1};
  detail::relaxed<const detail::fiber_record*> runner_;  // only compared, never dereferenced
};

/// Returns once `work`, or that of another call with this flag, has returned. The first caller runs
/// it, and the others are suspended meanwhile. If it throws, that caller gets the exception and the
/// next one tries. A caller whose wait is cancelled or times out gets a `std::system_error`.
///
/// Until the work is done, only fibers may call this. Afterwards it may be called from anywhere.
template <std::invocable F>
void call_once(once_flag& flag, F&& work) {
  flag.run("call_once()", [&] { work(); });
}

/// A value that is made on first use, by the rules of `call_once`:
///
///   static weft::once<settings> loaded;
///   const settings& current = loaded.get([] { return parse(weft::fs::read_file(path, limit)); });
template <class T>
class once {
 public:
  template <std::invocable F>
  T& get(F&& make) {
    flag_.run("once::get()", [&] { made_.emplace(make); });
    return made_->value;  // NOLINT(bugprone-unchecked-optional-access): `run` has made it
  }

 private:
  /// Builds the value in place, so that it need not be movable.
  struct holder {
    template <std::invocable F>
    explicit holder(F& make) : value(make()) {}
    T value;
  };

  once_flag flag_;
  std::optional<holder> made_;
};

}  // namespace weft
