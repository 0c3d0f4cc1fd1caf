#include "core/src/memory/stack_pool.hpp"

#include "core/src/fiber/host.hpp"
#include "core/src/memory/stack_depot.hpp"
#include "core/src/support/prefetch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace weft::detail {
namespace {

/// Of each kind and size.
constexpr std::size_t always_kept = 16;

constexpr std::size_t full_bundle = 16;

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
  prefetch_to_write(top);
  unused = std::min(unused, --count);
  return item;
}

stack_pool::~stack_pool() {
  if (bundle_ != nullptr) take_back(*bundle_);
  for (shelf& each : shelves_) {
    while (each.resident.count > 0) stack_depot::give(each.resident.pop());
    while (each.untouched.count > 0) stack_depot::give(each.untouched.pop());
  }
}

stack& stack_pool::reserve(unsigned size_class) {
  shelf& from = shelves_[size_class];
  stack& chosen = from.untouched.count > 0            ? from.untouched.pop()
                  : from.resident.count > always_kept ? from.resident.pop()
                                                      : stack_depot::take(size_class);
  chosen.supplier = own_;
  return chosen;
}

stack& stack_pool::bind(stack& reserved) noexcept {
  pile& resident = shelves_[reserved.size_class].resident;
  stack& chosen = resident.count > 0 ? resident.pop() : reserved;
  if (&chosen != &reserved) release(reserved);
  chosen.resident = true;
  chosen.supplier = own_;
  return chosen;
}

bool stack_pool::release(stack& unneeded) noexcept {
  shelf& own = shelves_[unneeded.size_class];
  pile& onto = unneeded.resident ? own.resident : own.untouched;
  if (unneeded.supplier == own_ || onto.count < always_kept) {
    onto.push(unneeded);
  } else {
    send_back(unneeded);
  }
  return bundle_ != nullptr || std::max(own.resident.count, own.untouched.count) > always_kept;
}

[[gnu::noinline]] void stack_pool::send_back(stack& item) noexcept {
  if (item.supplier == nullptr) return stack_depot::give(item);
  if (bundle_ != nullptr && bundle_->supplier != item.supplier) send_bundle();
  item.bundled = std::exchange(bundle_, &item);
  if (++bundle_size_ == full_bundle) send_bundle();
}

void stack_pool::send_bundle() noexcept {
  bundle_size_ = 0;
  stack& first = *std::exchange(bundle_, nullptr);
  first.supplier->deliver(first);
}

void stack_pool::take_back(stack& first) noexcept {
  for (stack* each = &first; each != nullptr; each = each->bundled) {
    each->supplier = own_;
    release(*each);
  }
}

bool stack_pool::has_surplus() const noexcept {
  return bundle_ != nullptr || std::ranges::any_of(shelves_, [](const shelf& each) {
           return std::max(each.resident.count, each.untouched.count) > always_kept;
         });
}

void stack_pool::condemn_unused() noexcept {
  if (bundle_ != nullptr) send_bundle();
  for (shelf& each : shelves_) {
    for (pile* kind : {&each.resident, &each.untouched}) {
      kind->condemned = std::exchange(kind->unused, kind->count);
    }
  }
}

bool stack_pool::give_back_some() noexcept {
  std::size_t allowance = given_back_at_once;
  for (shelf& each : shelves_) {
    for (pile* kind : {&each.resident, &each.untouched}) {
      for (; kind->condemned > 0 && kind->count > always_kept; --kind->condemned) {
        if (allowance-- == 0) return true;
        stack_depot::give(kind->pop());
      }
    }
  }
  return false;
}

}  // namespace weft::detail
