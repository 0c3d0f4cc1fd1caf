// Assertions for fibers. Catch2's own may only be used on the main thread, so these collect their
// failures, and the fixture in variants.hpp hands them to Catch2.
#pragma once

#include <weft/core/result.hpp>

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#define EXPECT(...) \
  weft::test::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

#define EXPECT_EQ(left, ...) \
  weft::test::expect_equal((left), (__VA_ARGS__), #left " == " #__VA_ARGS__, __FILE__, __LINE__)

/// The statement must throw that type.
#define EXPECT_THROWS(type, ...) \
  EXPECT(weft::test::throws<type>([&] { static_cast<void>(__VA_ARGS__); }))

namespace weft::test {

struct findings {
  std::size_t checked = 0;
  std::vector<std::string> failures;
};

/// Since the last call.
findings take_findings();

bool expect(bool holds, std::string_view claim, const char* file, int line);

template <class T>
std::string show(const T& value) {
  if constexpr (std::is_same_v<T, std::error_code>) {
    return value.message();
  } else if constexpr (std::is_arithmetic_v<T> || std::is_convertible_v<T, std::string_view>) {
    return fmt::format("{}", value).substr(0, 500);
  } else {
    return "something else";
  }
}

template <class Left, class Right>
bool expect_equal(const Left& left, const Right& right, const char* claim, const char* file,
                  int line) {
  bool equal = false;
  if constexpr (std::is_integral_v<Left> && !std::is_same_v<Left, bool> &&
                !std::is_same_v<Left, char>) {
    equal = std::cmp_equal(left, right);
  } else {
    equal = left == right;
  }
  return expect(equal, equal ? "" : fmt::format("{}, but it is {}", claim, show(left)), file, line);
}

template <class Exception>
bool throws(const auto& statement) {
  try {
    statement();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

}  // namespace weft::test
