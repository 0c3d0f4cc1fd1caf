// A singly linked queue of objects that have a `next` member.
#pragma once

#include <utility>

namespace weft::detail {

template <class T>
class intrusive_queue {
 public:
  intrusive_queue() noexcept = default;
  intrusive_queue(intrusive_queue&& other) noexcept
      : head_(std::exchange(other.head_, nullptr)), tail_(other.tail_) {}
  intrusive_queue& operator=(intrusive_queue&&) = delete;
  ~intrusive_queue() = default;

  [[nodiscard]] bool empty() const noexcept { return head_ == nullptr; }

  /// Null if the queue is empty.
  [[nodiscard]] T* front() const noexcept { return head_; }

  void push_back(T& item) noexcept {
    item.next = nullptr;
    if (empty()) {
      head_ = &item;
    } else {
      tail_->next = &item;
    }
    tail_ = &item;
  }

  void append(intrusive_queue later) noexcept {
    if (later.empty()) return;
    if (empty()) {
      head_ = later.head_;
    } else {
      tail_->next = later.head_;
    }
    tail_ = later.tail_;
  }

  void push_front(T& item) noexcept {
    if (empty()) tail_ = &item;
    item.next = std::exchange(head_, &item);
  }

  /// Null if the queue is empty. The queue does not touch the item again.
  T* pop_front() noexcept {
    T* item = head_;
    if (item != nullptr) head_ = item->next;
    return item;
  }

 private:
  T* head_ = nullptr;
  T* tail_ = nullptr;
};

}  // namespace weft::detail
