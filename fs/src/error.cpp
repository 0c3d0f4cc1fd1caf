#include <weft/fs/error.hpp>

#include <fmt/format.h>

namespace weft::fs {

std::string error::message() const {
  if (operation.empty()) return code.message();
  return fmt::format("cannot {} {}: {}", operation, path, code.message());
}

void error::raise() const {
  if (operation.empty()) throw std::system_error(code);
  throw std::system_error(code, fmt::format("cannot {} {}", operation, path));
}

}  // namespace weft::fs
