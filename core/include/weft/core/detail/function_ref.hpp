// A borrowed callable: two words, no allocation.
#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace weft::detail {

template <class Signature>
class function_ref;

template <class R, class... Args>
class function_ref<R(Args...)> {
 public:
  template <class F>
    requires(!std::same_as<std::remove_cvref_t<F>, function_ref> && std::invocable<F&, Args...>)
  function_ref(F&& callable) noexcept  // NOLINT(bugprone-forwarding-reference-overload)
      : callable_(erase(std::addressof(callable))), invoke_([](void* erased, Args... args) -> R {
          auto& target = *reinterpret_cast<std::remove_reference_t<F>*>(erased);
          return static_cast<R>(target(std::forward<Args>(args)...));
        }) {}

  R operator()(Args... args) const { return invoke_(callable_, std::forward<Args>(args)...); }

 private:
  /// POSIX lets a `void*` hold a function's address too.
  template <class T>
  static void* erase(T* target) noexcept {
    if constexpr (std::is_function_v<T>) {
      return reinterpret_cast<void*>(target);
    } else {
      return static_cast<void*>(const_cast<std::remove_const_t<T>*>(target));
    }
  }

  void* callable_;
  R (*invoke_)(void*, Args...);
};

}  // namespace weft::detail
