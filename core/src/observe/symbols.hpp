// Names for addresses in the process's code.
#pragma once

#include "core/src/observe/backtrace.hpp"

#include <elf.h>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace weft::detail {

/// Reads each program's or library's own symbol table, which also has the functions that are not
/// exported. It reads only files, never the loaded code or the loader's lists, which another thread
/// may be unloading. It is slow, so do not use it on a core.
class symbols {
 public:
  symbols();

  /// A line for each frame, indented: "function (file+0xoffset)", where the part in brackets is
  /// what addr2line(1) takes. Frames that were `guessed` are marked.
  std::string describe(const call_stack& calls, bool guessed = false);

  /// One such line, without its indent.
  std::string describe_frame(const void* return_address);

  /// Whether `address` is in code, and not at the start of a function.
  bool could_be_return_address(const void* address);

 private:
  struct function {
    std::uintptr_t start = 0;  // in the file's own terms
    std::string name;          // empty if there is no such function
  };

  struct segment {
    std::uintptr_t offset;
    std::uintptr_t size;
    std::uintptr_t address;
  };

  struct symbol_table {
    std::vector<Elf64_Sym> entries;
    std::vector<char> names;
  };

  /// A backtrace asks for few of a file's functions, so searching for each is faster than sorting
  /// all.
  struct file {
    const function& function_at(std::uintptr_t address);

    std::vector<symbol_table> tables;
    std::vector<segment> segments;
    std::map<std::uintptr_t, function> asked_for;
  };

  /// Memory that holds code.
  struct region {
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    std::uintptr_t offset = 0;
    std::string path;
  };

  struct place {
    const region* mapped = nullptr;  // null if the address is not in code
    file* source = nullptr;
    std::uintptr_t address = 0;
  };

  static file read_file(const std::string& path);
  place locate(const void* address);

  std::vector<region> regions_;
  std::map<std::string, file> files_;
};

}  // namespace weft::detail
