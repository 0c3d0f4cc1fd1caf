#include "net/src/http/body_budget.hpp"

#include <weft/core/cancellation.hpp>

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <mutex>

namespace weft::http::detail {
namespace {

/// By default, the budget has room for this many of the largest bodies.
constexpr std::size_t bodies_in_budget = 64;

constexpr duration longest_wait_for_room = std::chrono::seconds(5);
constexpr duration time_for_quick_body = std::chrono::milliseconds(500);
constexpr duration time_for_quick_write = std::chrono::seconds(2);
constexpr duration between_looks = std::chrono::milliseconds(100);

std::size_t total_for(const limits& bounds) noexcept {
  if (bounds.total_body_bytes != 0) return bounds.total_body_bytes;
  return bodies_in_budget * std::clamp(bounds.body_bytes, limits().body_bytes,
                                       std::numeric_limits<std::size_t>::max() / bodies_in_budget);
}

}  // namespace

body_budget::body_budget(const limits& bounds) noexcept : total(total_for(bounds)) {}

body_budget& body_budget::shared_for(const limits& bounds) {
  struct registry {
    std::mutex lock;
    std::map<std::size_t, body_budget> by_total;
  };
  static auto* const all = new registry;  // Fibers may still use it while the process exits.
  const std::lock_guard held(all->lock);
  return all->by_total.try_emplace(total_for(bounds), bounds).first->second;
}

body_budget& body_share::budget() {
  if (budget_ == nullptr) budget_ = &body_budget::shared_for(bounds_);
  return *budget_;
}

bool body_share::take_growing_room(std::size_t size) noexcept {
  auto more = budget_->growing_room.try_acquire(size - free_body_bytes - growing_);
  if (!more) return false;
  more->consume();
  growing_ = size - free_body_bytes;
  return true;
}

bool body_share::leave_quick_room() noexcept {
  if (quick_ == 0) return true;
  if (!take_growing_room(size_)) return false;
  budget_->quick_room.release(std::exchange(quick_, 0));
  next_look_ = never;
  return true;
}

result<void> body_share::grow_to(std::size_t size, std::size_t most) {
  size_ = size;
  if (quick_ > 0 || size <= free_body_bytes + growing_) return {};
  body_budget& all = budget();
  most = std::max(most, size);
  if (take_growing_room(std::min(std::bit_ceil(size), most))) return {};

  const std::size_t bytes = std::min(most - free_body_bytes, all.total - all.total / 2);
  all.waiting.fetch_add(1, std::memory_order_relaxed);
  auto granted = with_timeout(longest_wait_for_room, [&] { return all.quick_room.acquire(bytes); });
  all.waiting.fetch_sub(1, std::memory_order_relaxed);
  if (!granted)
    return check_cancelled() ? make_error_code(std::errc::no_buffer_space) : granted.error();
  granted->consume();
  quick_ = bytes;
  all.growing_room.release(std::exchange(growing_, 0));
  next_look_ = deadline_after(time_for_quick_body);
  return {};
}

bool body_share::may_go_on() noexcept {
  if (next_look_ == never || now() < next_look_ || leave_quick_room()) return true;
  next_look_ = deadline_after(between_looks);
  return budget_->waiting.load(std::memory_order_relaxed) == 0;
}

void body_share::note_arrival() noexcept {
  next_look_ = never;
  if (leave_quick_room()) return;
  const std::size_t needed = std::min(quick_, size_ - free_body_bytes);
  budget_->quick_room.release(std::exchange(quick_, needed) - needed);
}

duration body_share::patience(duration usual) noexcept {
  return leave_quick_room() ? usual : std::min(usual, time_for_quick_write);
}

void body_share::release() noexcept {
  if (growing_ > 0) budget_->growing_room.release(std::exchange(growing_, 0));
  if (quick_ > 0) budget_->quick_room.release(std::exchange(quick_, 0));
  size_ = 0;
  next_look_ = never;
}

}  // namespace weft::http::detail
