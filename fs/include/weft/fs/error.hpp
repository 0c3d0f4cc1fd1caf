// Failures of file operations, which say what was done to which path.
#pragma once

#include <weft/core/result.hpp>

#include <string>
#include <system_error>
#include <utility>

namespace weft::fs {

struct error {
  error() noexcept = default;
  explicit error(std::error_code cause, std::string what = {}, std::string where = {},
                 std::string why = {}) noexcept
      : code(cause), operation(std::move(what)), path(std::move(where)), reason(std::move(why)) {}

  explicit operator bool() const noexcept { return static_cast<bool>(code); }
  bool operator==(std::errc other) const noexcept { return code == other; }
  bool operator==(errc other) const noexcept { return code == other; }

  /// As in "cannot open /etc/x: Permission denied".
  [[nodiscard]] std::string message() const;

  /// Throws a `std::system_error` with that message.
  [[noreturn]] void raise() const;

  std::error_code code;
  std::string operation;
  std::string path;
  std::string reason;  ///< What `code` alone does not say. The message has it after the path.
};

template <class T>
using result = weft::result<T, error>;

}  // namespace weft::fs
