// A stored string that is always cheap to copy.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace weft::kv {

/// A long one is shared between its copies, so a thousand replies that carry it cost no more memory
/// than one, and taking it out of a shard takes no time.
class value {
 public:
  static constexpr std::size_t longest_copied = 512;

  void assign(std::string_view bytes) {
    if (bytes.size() <= longest_copied) {
      short_.assign(bytes);
      long_.reset();
    } else {
      long_ = std::make_shared<const std::string>(bytes);
      std::string().swap(short_);
    }
  }

  [[nodiscard]] std::string_view view() const noexcept { return long_ ? *long_ : short_; }

 private:
  std::string short_;
  std::shared_ptr<const std::string> long_;
};

}  // namespace weft::kv
