// The headers of a request or a response.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::http {

struct field {
  std::string name;
  std::string value;
};

namespace detail {

/// Names match in any letter case. Fields that are cleared keep their memory for the next message.
class field_list {
 public:
  [[nodiscard]] std::span<const field> all() const noexcept { return {fields_.data(), size_}; }

  [[nodiscard]] std::optional<std::string_view> first(std::string_view name) const noexcept;
  [[nodiscard]] std::size_t count(std::string_view name) const noexcept;

  void add(std::string_view name, std::string_view value);

  /// Replaces all the fields of that name.
  void set(std::string_view name, std::string_view value);

  void clear() noexcept { size_ = 0; }

 private:
  std::vector<field> fields_;
  std::size_t size_ = 0;
};

}  // namespace detail
}  // namespace weft::http
