// These types stand in for `std::atomic` and for plain data, and pass every access on to Relacy.
#pragma once

#include "test/weak_memory/call_sites.hpp"
#include "test/weak_memory/relacy.hpp"

#include <atomic>
#include <source_location>

namespace weak_memory {

using location = std::source_location;

inline rl::debug_info describe(const location& where) {
  return {"", where.file_name(), where.line()};
}

/// Notes that a call site has run, and returns the ordering that it has in this experiment.
inline rl::memory_order order_at(const location& where, access kind, std::memory_order order) {
  call_site* const site = current.find(kind, where);
  RL_ASSERT_IMPL(site != nullptr, rl::test_result_user_assert_failed,
                 "find_call_sites did not find this operation", describe(where));
  site->signature = where.function_name();
  site->order = order;
  site->reached_by |= current.scenario_bit;
  switch (site == current.weakened ? current.weakened_to : order) {
    case std::memory_order_relaxed:
      return rl::mo_relaxed;
    case std::memory_order_consume:
    case std::memory_order_acquire:
      return rl::mo_acquire;
    case std::memory_order_release:
      return rl::mo_release;
    case std::memory_order_acq_rel:
      return rl::mo_acq_rel;
    default:
      return rl::mo_seq_cst;
  }
}

/// This has as much of `std::atomic` as the checked headers use.
template <class T>
class checked_atomic {
 public:
  using order = std::memory_order;

  checked_atomic() : checked_atomic(T{}) {}
  explicit checked_atomic(T value) : value_(value) {}

  T load(order wanted = order::seq_cst, location where = location::current()) const {
    return value_.load(order_at(where, access::load, wanted), describe(where));
  }

  void store(T value, order wanted = order::seq_cst, location where = location::current()) {
    value_.store(value, order_at(where, access::store, wanted), describe(where));
  }

  T exchange(T value, order wanted = order::seq_cst, location where = location::current()) {
    return value_.exchange(value, order_at(where, access::update, wanted), describe(where));
  }

  T fetch_add(T value, order wanted = order::seq_cst, location where = location::current()) {
    return value_.fetch_add(value, order_at(where, access::update, wanted), describe(where));
  }

  T fetch_sub(T value, order wanted = order::seq_cst, location where = location::current()) {
    return value_.fetch_sub(value, order_at(where, access::update, wanted), describe(where));
  }

  T fetch_or(T value, order wanted = order::seq_cst, location where = location::current()) {
    return value_.fetch_or(value, order_at(where, access::update, wanted), describe(where));
  }

  T fetch_and(T value, order wanted = order::seq_cst, location where = location::current()) {
    return value_.fetch_and(value, order_at(where, access::update, wanted), describe(where));
  }

  bool compare_exchange_weak(T& expected, T desired, location where = location::current()) {
    return compare_exchange_weak(expected, desired, order::seq_cst, order::seq_cst, where);
  }

  /// A failure is a load of its own here. Relacy's failures never read a stale value, as C++ allows
  /// them to, and cannot have a stronger ordering than the success.
  bool compare_exchange_weak(T& expected, T desired, order success, order failure,
                             location where = location::current()) {
    const rl::debug_info info = describe(where);
    const bool fails_spuriously = rl::rand(8) == 0;
    if (!fails_spuriously &&
        value_.compare_exchange_strong(expected, desired, order_at(where, access::update, success),
                                       info, rl::mo_relaxed, info)) {
      return true;
    }
    expected = value_.load(order_at(where, access::failed_update, failure), info);
    return false;
  }

 private:
  rl::atomic<T> value_;
};

/// Relacy reports a data race if two threads use this without an ordering between them.
template <class T>
class plain {
 public:
  plain(T value = T{}) : value_(value) {}

  T read(location where = location::current()) const { return value_(describe(where)).load(); }
  void write(T value, location where = location::current()) {
    value_(describe(where)).store(value);
  }

  // These two let it take the place of a pointer in the library's code.
  operator T() const { return read(); }
  plain& operator=(T value) {
    write(value);
    return *this;
  }

 private:
  rl::var<T> value_;
};

}  // namespace weak_memory
