// Per-fiber variables: what `thread_local` is to threads.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/pooled.hpp>
#include <weft/core/detail/wait.hpp>

#include <cstdint>
#include <memory>

namespace weft {
namespace detail {

/// Returns a key that no other `fiber_local` has had. An address would not do, as it can be reused.
std::uint64_t new_local_key() noexcept;

}  // namespace detail

/// Each fiber has its own `T`, which is value-initialised at first use and follows the fiber
/// between cores. A fiber destroys its values when it ends, newest first. Children do not inherit
/// them.
template <class T>
class fiber_local {
 public:
  fiber_local() noexcept = default;
  fiber_local(const fiber_local&) = delete;
  fiber_local& operator=(const fiber_local&) = delete;
  ~fiber_local() = default;

  [[nodiscard]] T& get() const {
    detail::fiber_record& self = detail::running_fiber("fiber_local");
    for (detail::local_value* each = self.locals; each != nullptr; each = each->next) {
      if (each->key == key_) return static_cast<holder*>(each)->value;
    }
    auto* added = new holder;
    added->key = key_;
    added->next = std::exchange(self.locals, added);
    return added->value;
  }

  T& operator*() const { return get(); }
  T* operator->() const { return std::addressof(get()); }

 private:
  struct holder final : detail::local_value {
    T value{};
  };

  std::uint64_t key_ = detail::new_local_key();
};

}  // namespace weft
