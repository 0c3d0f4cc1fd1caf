#include <weft/fs/aligned_buffer.hpp>

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace weft::fs {
namespace {

std::size_t rounded_up(std::size_t size, std::size_t alignment) {
  if (!std::has_single_bit(alignment)) {
    throw std::invalid_argument("a buffer's alignment must be a power of two");
  }
  if (size + alignment < size) throw std::bad_alloc();
  return (size + alignment - 1) & ~(alignment - 1);
}

}  // namespace

aligned_buffer::aligned_buffer(std::size_t size, std::size_t alignment)
    : size_(rounded_up(size, alignment)),
      memory_(static_cast<char*>(::operator new(size_, std::align_val_t(alignment))),
              {std::align_val_t(alignment)}) {
  std::ranges::fill(span(), '\0');
}

}  // namespace weft::fs
