#include <weft/core/detail/stack_pool.hpp>

#include "stack_depot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace weft::detail {
namespace {

constexpr std::size_t resident_kept = 16;

/// Reservations pile up on a core that runs what other cores spawn.
constexpr std::size_t untouched_kept = 16384;

/// Giving back a stack takes a few microseconds, during which the core serves nothing.
constexpr std::size_t given_back_at_once = 32;

}  // namespace

unsigned stack_class_for(std::size_t size) {
  if (size > largest_stack) {
    throw std::invalid_argument(
        fmt::format("a stack of {} bytes is above the limit of {} MiB", size, largest_stack >> 20));
  }
  return static_cast<unsigned>(
      std::bit_width((std::max<std::size_t>(size, 1) - 1) / smallest_stack));
}

void stack_pool::pile::push(stack& item) noexcept {
  item.next = top;
  top = &item;
  ++count;
}

stack& stack_pool::pile::pop() noexcept {
  stack& item = *top;
  top = item.next;
  --count;
  return item;
}

stack& stack_pool::shelf::pop_resident() noexcept {
  stack& item = resident.pop();
  unused = std::min(unused, resident.count);
  return item;
}

void stack_pool::shelf::put(stack& item) noexcept {
  if (item.resident) {
    resident.push(item);
  } else if (untouched.count < untouched_kept) {
    untouched.push(item);
  } else {
    stack_depot::give(item);
  }
}

stack_pool::~stack_pool() {
  for (shelf& each : shelves_) {
    while (each.resident.count > 0) stack_depot::give(each.resident.pop());
    while (each.untouched.count > 0) stack_depot::give(each.untouched.pop());
  }
}

stack& stack_pool::reserve(unsigned size_class) {
  shelf& from = shelves_[size_class];
  if (from.untouched.count > 0) return from.untouched.pop();
  if (from.resident.count > resident_kept) return from.pop_resident();
  return stack_depot::take(size_class);
}

stack& stack_pool::bind(stack& reserved) noexcept {
  shelf& from = shelves_[reserved.size_class];
  if (from.resident.count == 0) {
    reserved.resident = true;
    return reserved;
  }
  stack& latest = from.pop_resident();
  from.put(reserved);
  return latest;
}

bool stack_pool::release(stack& used) noexcept {
  shelf& onto = shelves_[used.size_class];
  onto.resident.push(used);
  return onto.resident.count > resident_kept;
}

bool stack_pool::has_surplus() const noexcept {
  return std::ranges::any_of(shelves_,
                             [](const shelf& each) { return each.resident.count > resident_kept; });
}

void stack_pool::condemn_unused() noexcept {
  for (shelf& each : shelves_) each.condemned = std::exchange(each.unused, each.resident.count);
}

bool stack_pool::give_back_some() noexcept {
  std::size_t allowance = given_back_at_once;
  for (shelf& each : shelves_) {
    for (; each.condemned > 0 && each.resident.count > resident_kept; --each.condemned) {
      if (allowance-- == 0) return true;
      stack_depot::give(each.pop_resident());
    }
  }
  return false;
}

}  // namespace weft::detail
