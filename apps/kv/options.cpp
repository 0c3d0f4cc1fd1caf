#include "kv/options.hpp"

#include "kv/protocol/resp_parser.hpp"

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <map>
#include <stdexcept>
#include <string>
#include <utility>

namespace weft::kv {
namespace {

command_line::reader path_into(std::filesystem::path& target) {
  return [&target](std::string_view text) {
    if (text.empty()) throw std::invalid_argument("a path");
    target = text;
  };
}

/// The units are those of Redis's configuration, in any letter case.
std::int64_t size_from(std::string_view given) {
  static const std::map<std::string, std::int64_t> units{
      {"b", 1},        {"k", 1000},      {"kb", 1 << 10},      {"kib", 1 << 10}, {"m", 1'000'000},
      {"mb", 1 << 20}, {"mib", 1 << 20}, {"g", 1'000'000'000}, {"gb", 1 << 30},  {"gib", 1 << 30}};
  std::string text(given);
  try {
    const CLI::AsNumberWithUnit in_bytes(units);
    const auto size = in_bytes(text).empty() ? parse_integer(text) : std::nullopt;
    if (size && *size >= 0) return *size;
  } catch (const CLI::ValidationError&) {  // The message below says what is wanted.
  }
  throw std::invalid_argument("a whole size such as 500mb or 2gb, or 0 for no limit");
}

}  // namespace

options::options(command_line& line) {
  line.option("--dir", "PATH", path_into(storage.folder),
              "Folder for the data, made if it is missing (default: weft-kv-data)");
  line.flag("--memory-only", memory_only, "Store nothing on disk");
  line.option(
      "--max-memory", "SIZE", [this](std::string_view text) { max_memory = size_from(text); },
      "Memory for keys, such as 500mb, past which writes are refused; 0 for no limit (default: "
      "half "
      "of what the cgroup and ulimit allow)");
  line.option("--segment-size", storage.segment_size,
              "Bytes in each file of the log (default: 4194304)", 4096, 1U << 30);
  line.option("--timeout", timeout_seconds,
              "Seconds for a command to arrive, or a reply to make progress (default: 60)", 1);
  line.option("--back-up-to", "PATH", path_into(back_up_to),
              "Copy the data to a new folder and exit. A server may be running on it");
  line.option("--salvage-to", "PATH", path_into(salvage_to),
              "Copy what is readable of damaged data to a new folder and exit");
}

void options::check(const command_line& line) const {
  for (const auto& [one, other] :
       {std::pair("--memory-only", "--dir"), std::pair("--memory-only", "--back-up-to"),
        std::pair("--memory-only", "--salvage-to"), std::pair("--back-up-to", "--salvage-to")}) {
    if (line.given(one) && line.given(other)) {
      throw std::invalid_argument(
          fmt::format("{} and {} contradict each other: give one", one, other));
    }
  }
}

}  // namespace weft::kv
