// A doubly linked list of objects that carry their own links: no allocation, O(1) removal.
// Boost.Intrusive would do, but public headers use this and must stay quick to compile.
#pragma once

namespace weft::detail {

class list_link {
 public:
  list_link() noexcept = default;
  list_link(const list_link&) = delete;
  list_link& operator=(const list_link&) = delete;
  ~list_link() = default;

  [[nodiscard]] bool linked() const noexcept { return next_ != nullptr; }

  void unlink() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    next_ = nullptr;
  }

 private:
  template <class>
  friend class intrusive_list;

  list_link* next_ = nullptr;
  list_link* previous_ = nullptr;
};

/// `T` derives from `list_link`.
template <class T>
class intrusive_list {
 public:
  intrusive_list() noexcept { ends_.next_ = ends_.previous_ = &ends_; }

  [[nodiscard]] bool empty() const noexcept { return ends_.next_ == &ends_; }

  /// Null if the list is empty.
  [[nodiscard]] T* front() const noexcept { return after(ends_); }

  [[nodiscard]] T* back() const noexcept {
    return empty() ? nullptr : static_cast<T*>(ends_.previous_);
  }

  /// Null after the last item.
  [[nodiscard]] T* after(const list_link& item) const noexcept {
    return item.next_ == &ends_ ? nullptr : static_cast<T*>(item.next_);
  }

  /// Null before the first item.
  [[nodiscard]] T* before(const list_link& item) const noexcept {
    return item.previous_ == &ends_ ? nullptr : static_cast<T*>(item.previous_);
  }

  void push_back(T& item) noexcept { link(*ends_.previous_, item, ends_); }

  /// With a null `place`, the item becomes the first.
  void insert_after(T* place, T& item) noexcept {
    list_link& previous = place != nullptr ? *place : ends_;
    link(previous, item, *previous.next_);
  }

  T* pop_front() noexcept {
    T* item = front();
    if (item != nullptr) item->unlink();
    return item;
  }

 private:
  static void link(list_link& previous, list_link& item, list_link& next) noexcept {
    item.next_ = &next;
    item.previous_ = &previous;
    previous.next_ = next.previous_ = &item;
  }

  list_link ends_;
};

}  // namespace weft::detail
