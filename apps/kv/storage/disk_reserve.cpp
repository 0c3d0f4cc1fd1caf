#include "kv/storage/disk_reserve.hpp"

#include <algorithm>
#include <cerrno>

namespace weft::kv {

bool is_out_of_space(const fs::error& failure) noexcept {
  return failure == std::errc::no_space_on_device ||
         failure.code == std::error_code(EDQUOT, std::system_category());
}

fs::result<void> disk_reserve::open() {
  if (file_) return {};
  auto opened = fs::file::open(path_, fs::mode::create);
  if (!opened) return opened.error();
  const auto found = opened->status();
  if (!found) return found.error();
  // A copy of the folder may have made the file sparse.
  if (found->size > 0) static_cast<void>(opened->allocate(0, found->size));
  held_ = found->size;
  file_ = std::move(*opened);
  return {};
}

fs::result<void> disk_reserve::grow(std::uint64_t wanted) {
  // It goes in steps, so that it keeps most of what there is room for.
  const std::uint64_t step = std::max(wanted / 16 / unit * unit, unit);
  while (file_ && held_ < wanted) {
    const std::uint64_t more = std::min(step, wanted - held_);
    if (auto allocated = file_->allocate(held_, more); !allocated) {
      static_cast<void>(file_->truncate(held_));
      return allocated;
    }
    held_ += more;
  }
  return {};
}

fs::result<void> disk_reserve::resize(std::uint64_t wanted) {
  if (!supported_) return {};
  fs::result<void> done = open();
  if (done) done = grow(wanted);
  // It shrinks late, so that a log whose size goes up and down does not keep resizing it.
  if (held_ > wanted + wanted / 4) release(held_ - wanted);
  supported_ = done.error() != std::errc::operation_not_supported;
  return is_out_of_space(done.error()) ? done : fs::result<void>();
}

bool disk_reserve::release(std::uint64_t bytes) {
  if (!open() || !file_ || held_ == 0) return false;
  const std::uint64_t left = (held_ - std::min(bytes, held_)) / unit * unit;
  if (!file_->truncate(left)) return false;
  held_ = left;
  return true;
}

}  // namespace weft::kv
