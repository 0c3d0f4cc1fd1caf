#include "symbols.hpp"

#include <fmt/format.h>
#include <boost/core/demangle.hpp>

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <unwind.h>
#include <filesystem>
#include <fstream>
#include <vector>

namespace weft::detail {
namespace {

/// Empty if the file does not have that much.
template <class T>
std::vector<T> read_items(std::ifstream& file, std::uint64_t offset, std::uint64_t bytes) {
  const auto length = static_cast<std::uint64_t>(file.seekg(0, std::ios::end).tellg());
  if (!file || offset > length || bytes > length - offset) return {};
  std::vector<T> items(bytes / sizeof(T));
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(items.data()),
            static_cast<std::streamsize>(items.size() * sizeof(T)));
  return items;
}

/// Without its parameters and template arguments, which can run to pages.
std::string shortened(const std::string& name) {
  std::string kept;
  int depth = 0;
  for (const char each : name) {
    const bool in_operator = kept.ends_with("operator") || kept.ends_with("operator-");
    if (each == '(' || (each == '<' && !in_operator)) {
      if (depth++ == 0) kept += each;
    } else if ((each == '>' || each == ')') && depth > 0) {
      if (--depth == 0) kept += each;
    } else if (depth == 0) {
      kept += each;
    }
  }
  for (std::size_t at = 0; (at = kept.find("::()::")) != std::string::npos;) kept.erase(at, 4);
  return kept.starts_with("()::") ? kept.substr(4) : kept;
}

}  // namespace

symbols::table symbols::read_table(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto header = read_items<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) return {};
  const auto sections =
      read_items<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  table functions;
  for (const Elf64_Shdr& section : sections) {
    const bool has_symbols = section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM;
    if (!has_symbols || section.sh_link >= sections.size()) continue;
    const Elf64_Shdr& strings = sections[section.sh_link];
    auto names = read_items<char>(file, strings.sh_offset, strings.sh_size);
    names.push_back('\0');
    for (const Elf64_Sym& each : read_items<Elf64_Sym>(file, section.sh_offset, section.sh_size)) {
      if (ELF64_ST_TYPE(each.st_info) == STT_FUNC && each.st_name < names.size()) {
        functions.try_emplace(each.st_value, function{each.st_size, &names[each.st_name]});
      }
    }
  }
  return functions;
}

std::string symbols::describe(const void* return_address) {
  const void* const call = static_cast<const char*>(return_address) - 1;
  Dl_info nearest{};
  link_map* loaded = nullptr;
  if (::dladdr1(call, &nearest, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP) == 0) {
    return fmt::format("{}", call);
  }
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(call) - loaded->l_addr;
  const std::string path = loaded->l_name[0] == '\0' ? "/proc/self/exe" : loaded->l_name;
  const auto [file, added] = files_.try_emplace(path);
  if (added) file->second = read_table(path);

  std::string name = "?";
  if (const auto next = file->second.upper_bound(offset); next != file->second.begin()) {
    const auto& [start, found] = *std::prev(next);
    if (offset - start < found.size) name = shortened(boost::core::demangle(found.name.c_str()));
  }
  return fmt::format("{} ({}+{:#x})", name,
                     std::filesystem::path(nearest.dli_fname).filename().string(), offset);
}

bool symbols::is_code(const void* address) noexcept {
  const void* const function = ::_Unwind_FindEnclosingFunction(const_cast<void*>(address));
  return function != nullptr && static_cast<const char*>(address) > function;
}

}  // namespace weft::detail
