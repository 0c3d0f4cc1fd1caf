// Memory for direct I/O.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <string_view>

namespace weft::fs {

class aligned_buffer {
 public:
  /// Zeroed. `alignment` is a power of two, such as `file::alignment()`, and `size` is rounded up
  /// to a multiple of it.
  explicit aligned_buffer(std::size_t size, std::size_t alignment = 4096);

  [[nodiscard]] std::span<char> span() noexcept { return {memory_.get(), size()}; }
  [[nodiscard]] std::string_view view() const noexcept { return {memory_.get(), size()}; }
  [[nodiscard]] std::size_t size() const noexcept { return memory_ ? size_ : 0; }

 private:
  struct free_aligned {
    std::align_val_t alignment;
    void operator()(char* memory) const noexcept { ::operator delete(memory, alignment); }
  };

  std::size_t size_;
  std::unique_ptr<char, free_aligned> memory_;
};

}  // namespace weft::fs
