#include <weft/fs/error.hpp>

#include <fmt/format.h>

namespace weft::fs {
namespace {

std::string what_failed(const error& failure) {
  const std::string text = fmt::format("cannot {} {}", failure.operation, failure.path);
  return failure.reason.empty() ? text : fmt::format("{} ({})", text, failure.reason);
}

}  // namespace

std::string error::message() const {
  if (operation.empty()) return code.message();
  return fmt::format("{}: {}", what_failed(*this), code.message());
}

void error::raise() const {
  if (operation.empty()) throw std::system_error(code);
  throw std::system_error(code, what_failed(*this));
}

}  // namespace weft::fs
