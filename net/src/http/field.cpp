#include <weft/net/http/field.hpp>

#include "net/src/http/text.hpp"

namespace weft::http::detail {

std::optional<std::string_view> field_list::first(std::string_view name) const noexcept {
  for (const field& each : all()) {
    if (same_ignoring_case(each.name, name)) return each.value;
  }
  return std::nullopt;
}

std::size_t field_list::count(std::string_view name) const noexcept {
  return static_cast<std::size_t>(std::ranges::count_if(
      all(), [name](const field& each) { return same_ignoring_case(each.name, name); }));
}

void field_list::add(std::string_view name, std::string_view value) {
  if (size_ == fields_.size()) fields_.emplace_back();
  fields_[size_].name = name;
  fields_[size_++].value = value;
}

void field_list::set(std::string_view name, std::string_view value) {
  const field wanted{std::string(name), std::string(value)};  // They may be views into this list.
  fields_.resize(size_);
  size_ -= std::erase_if(
      fields_, [&](const field& each) { return same_ignoring_case(each.name, wanted.name); });
  add(wanted.name, wanted.value);
}

}  // namespace weft::http::detail
