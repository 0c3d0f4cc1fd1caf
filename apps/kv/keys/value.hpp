// A stored string that is always cheap to copy.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

namespace weft::kv {

/// A short one is held in place. Any other is shared between its copies, so a thousand replies that
/// carry it cost no more memory than one, and taking it out of a shard takes no time.
class value {
 public:
  /// Less than 4 GiB.
  void assign(std::string_view bytes) {
    shared_ = bytes.size() <= in_place_.size()
                  ? nullptr
                  : std::make_shared_for_overwrite<char[]>(bytes.size());
    std::ranges::copy(bytes, shared_ ? shared_.get() : in_place_.data());
    size_ = static_cast<std::uint32_t>(bytes.size());
  }

  /// Not of one that has been moved from.
  [[nodiscard]] std::string_view view() const noexcept {
    return {shared_ ? shared_.get() : in_place_.data(), size_};
  }

 private:
  std::shared_ptr<char[]> shared_;
  std::uint32_t size_ = 0;
  std::array<char, 28> in_place_{};
};

}  // namespace weft::kv
