// Ownership of a file descriptor.
#pragma once

#include <utility>

namespace weft {

class descriptor {
 public:
  descriptor() noexcept = default;
  /// A negative number makes an empty descriptor.
  explicit descriptor(int number) noexcept : number_(number) {}
  descriptor(descriptor&& other) noexcept : number_(other.release()) {}
  descriptor& operator=(descriptor&& other) noexcept {
    descriptor taken(std::move(other));
    std::swap(number_, taken.number_);
    return *this;
  }
  ~descriptor() { close(); }

  [[nodiscard]] int get() const noexcept { return number_; }
  explicit operator bool() const noexcept { return number_ >= 0; }

  /// Hands the descriptor to the caller, unclosed.
  [[nodiscard]] int release() noexcept { return std::exchange(number_, -1); }

  void close() noexcept;

 private:
  int number_ = -1;
};

namespace detail {
/// Takes the result of a system call that makes a descriptor, and throws if it failed.
descriptor created(int number, const char* what);
}  // namespace detail

}  // namespace weft
