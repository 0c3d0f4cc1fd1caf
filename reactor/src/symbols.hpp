// Names for addresses in the process's code.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace weft::detail {

/// Reads each program's or library's own symbol table, which, unlike dladdr(3), also has the
/// functions that are not exported. Slow, and not for a core.
class symbols {
 public:
  /// "function (file+0xoffset)", where the part in brackets is what addr2line(1) takes.
  std::string describe(const void* return_address);

  /// Whether it is inside a function that has unwinding tables.
  static bool is_code(const void* address) noexcept;

 private:
  struct function {
    std::uintptr_t size;
    std::string name;
  };
  using table = std::map<std::uintptr_t, function>;

  static table read_table(const std::string& path);

  std::map<std::string, table> files_;
};

}  // namespace weft::detail
