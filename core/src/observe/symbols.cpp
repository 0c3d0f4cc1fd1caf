#include "core/src/observe/symbols.hpp"

#include "core/src/fiber/scheduler.hpp"

#include <fmt/format.h>
#include <boost/core/demangle.hpp>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace weft::detail {
namespace {

/// Reads `bytes` bytes at `offset` as an array. Returns an empty one if the file is too short.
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

/// Strips a function's name of its parameters and template arguments, which can run to pages.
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

/// Whether `frame` is one of the runtime's own frames, which every backtrace would have.
bool is_plumbing(std::string_view frame) noexcept {
  constexpr std::array parts{
      "context_", "function_ref<>", "scheduler::", "wait::", "fiber_record::", "park"};
  constexpr std::string_view own = "weft::detail::";
  return frame.starts_with(own) && std::ranges::any_of(parts, [&](const char* part) {
           return frame.substr(own.size()).starts_with(part);
         });
}

}  // namespace

symbols::symbols() {
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    std::istringstream fields(line);
    fields.imbue(std::locale::classic());
    region found;
    char dash = 0;
    std::string permissions;
    std::string unused;
    fields >> std::hex >> found.start >> dash >> found.end >> permissions;
    if (permissions.find('x') == std::string::npos) continue;
    std::getline(fields >> found.offset >> unused >> unused >> std::ws, found.path);
    regions_.push_back(std::move(found));
  }
}

symbols::file symbols::read_file(const std::string& path) {
  // This way the program can still be read after a new version has replaced it.
  constexpr const char* program = "/proc/self/exe";
  std::error_code ignored;
  std::ifstream elf(path == std::filesystem::read_symlink(program, ignored) ? program : path,
                    std::ios::binary);
  const auto header = read_items<Elf64_Ehdr>(elf, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) return {};
  file found;
  for (const Elf64_Phdr& each :
       read_items<Elf64_Phdr>(elf, header[0].e_phoff, header[0].e_phnum * sizeof(Elf64_Phdr))) {
    if (each.p_type == PT_LOAD)
      found.segments.push_back({each.p_offset, each.p_filesz, each.p_vaddr});
  }
  const auto sections =
      read_items<Elf64_Shdr>(elf, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    const bool has_symbols = section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM;
    if (!has_symbols || section.sh_link >= sections.size()) continue;
    const Elf64_Shdr& strings = sections[section.sh_link];
    auto names = read_items<char>(elf, strings.sh_offset, strings.sh_size);
    names.push_back('\0');
    found.tables.push_back(
        {read_items<Elf64_Sym>(elf, section.sh_offset, section.sh_size), std::move(names)});
  }
  return found;
}

const symbols::function& symbols::file::function_at(std::uintptr_t address) {
  const auto [known, is_new] = asked_for.try_emplace(address);
  if (!is_new) return known->second;
  for (const auto& [entries, names] : tables) {
    // With plain pointers this is quick in an unoptimised build too.
    for (const Elf64_Sym *each = entries.data(), *const end = each + entries.size(); each != end;
         ++each) {
      if (address - each->st_value < each->st_size && ELF64_ST_TYPE(each->st_info) == STT_FUNC &&
          each->st_name < names.size()) {
        return known->second = {each->st_value, &names[each->st_name]};
      }
    }
  }
  return known->second;
}

symbols::place symbols::locate(const void* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  const auto mapped = std::ranges::find_if(
      regions_, [number](const region& each) { return each.start <= number && number < each.end; });
  if (mapped == regions_.end()) return {};
  const auto [entry, added] = files_.try_emplace(mapped->path);
  if (added && mapped->path.starts_with('/')) entry->second = read_file(mapped->path);

  const std::uintptr_t offset = number - mapped->start + mapped->offset;
  const auto& segments = entry->second.segments;
  const auto holder = std::ranges::find_if(
      segments, [offset](const segment& each) { return offset - each.offset < each.size; });
  return {&*mapped, &entry->second,
          holder != segments.end() ? offset - holder->offset + holder->address : offset};
}

std::string symbols::describe_frame(const void* return_address) {
  const void* const call = static_cast<const char*>(return_address) - 1;
  const auto [mapped, source, address] = locate(call);
  if (mapped == nullptr) return fmt::format("{}", call);

  const std::string& mangled = source->function_at(address).name;
  const std::string name =
      mangled.empty() ? "?" : shortened(boost::core::demangle(mangled.c_str()));
  return fmt::format("{} ({}+{:#x})", name, std::filesystem::path(mapped->path).filename().string(),
                     address);
}

std::string symbols::describe(const call_stack& calls, bool guessed) {
  std::string text;
  for (const void* each : calls) {
    const std::string frame = each != nullptr ? describe_frame(each) : "";
    if (!frame.empty() && !is_plumbing(frame))
      text += fmt::format("    {}{}\n", guessed ? "? " : "", frame);
  }
  return text;
}

bool symbols::could_be_return_address(const void* address) {
  const place found = locate(address);
  return found.mapped != nullptr && found.source->function_at(found.address).start != found.address;
}

}  // namespace weft::detail
