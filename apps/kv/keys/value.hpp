// A stored string that is always cheap to copy.
#pragma once

#include "kv/keys/wall_time.hpp"

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <new>
#include <string_view>
#include <utility>

namespace weft::kv {

/// Bytes that never change, in one allocation with the count of their owners, who may be on any
/// cores. It is one pointer to own, so it fits among a partition's packed entries.
class blob {
 public:
  using pointer = boost::intrusive_ptr<blob>;

  /// `bytes` is less than 4 GiB.
  static pointer copy_of(std::string_view bytes) {
    auto* const made = new (::operator new(sizeof(blob) + bytes.size())) blob(bytes.size());
    std::ranges::copy(bytes, reinterpret_cast<char*>(made + 1));
    return {made, false};
  }

  [[nodiscard]] std::string_view view() const noexcept {
    return {reinterpret_cast<const char*>(this + 1), size_};
  }

  friend void intrusive_ptr_add_ref(blob* owned) noexcept {
    owned->owners_.fetch_add(1, std::memory_order_relaxed);
  }

  /// The last owner's decrement acquires those of the others, and with them their reads.
  friend void intrusive_ptr_release(blob* owned) noexcept {
    if (owned->owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) ::operator delete(owned);
  }

 private:
  explicit blob(std::size_t size) noexcept : size_(static_cast<std::uint32_t>(size)) {}

  std::atomic<std::uint32_t> owners_{1};
  std::uint32_t size_;
};

/// A short one is held in place. Any other is shared between its copies, so a thousand replies that
/// carry it cost no more memory than one.
class value {
 public:
  void assign(std::string_view bytes) {
    if (bytes.size() > in_place_.size()) return share(blob::copy_of(bytes));
    std::ranges::copy(bytes, in_place_.data());
    size_in_place_ = static_cast<std::uint8_t>(bytes.size());
    shared_.reset();
  }

  void share(blob::pointer bytes) noexcept { shared_ = std::move(bytes); }

  [[nodiscard]] std::string_view view() const noexcept {
    return shared_ ? shared_->view() : std::string_view(in_place_.data(), size_in_place_);
  }

  /// Null for a short one.
  [[nodiscard]] blob* shared() const noexcept { return shared_.get(); }

 private:
  blob::pointer shared_;
  std::uint8_t size_in_place_ = 0;
  std::array<char, 31> in_place_{};
};

/// What a key holds. It borrows the data.
struct content {
  void copy_data_to(value& copy) const {
    if (shared != nullptr) return copy.share(shared);
    copy.assign(data);
  }

  std::string_view data;
  blob* shared = nullptr;  ///< The blob that `data` is in, if it is in one.
  wall_time expires_at = no_expiry;
};

}  // namespace weft::kv
