#include "options.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/join.hpp>

#include <algorithm>
#include <set>
#include <sstream>

namespace weft::bench {
namespace {

using name_set = std::set<std::string>;

name_set names_among(const name_set& known, std::string_view list) {
  name_set chosen;
  std::istringstream names{std::string(list)};
  for (std::string name; std::getline(names, name, ',');) chosen.insert(name);
  if (chosen.empty() || !std::ranges::includes(known, chosen)) {
    throw std::invalid_argument(fmt::format("some of {}", boost::algorithm::join(known, ", ")));
  }
  return chosen;
}

void keep_rows(std::vector<row>& rows, std::string_view list) {
  name_set known;
  for (const row& each : rows) known.insert(each.name);
  const name_set chosen = names_among(known, list);
  std::erase_if(rows, [&](const row& each) { return !chosen.contains(each.name); });
}

void keep_arms(std::vector<row>& rows, std::string_view list) {
  name_set known;
  for (const row& each : rows) {
    for (const arm& side : each.arms) known.insert(side.name);
  }
  const name_set chosen = names_among(known, list);
  for (row& each : rows) {
    std::erase_if(each.arms, [&](const arm& side) { return !chosen.contains(side.name); });
  }
  std::erase_if(rows, [](const row& each) { return each.arms.empty(); });
}

work_function work_named(std::string_view name) {
  std::vector<std::string> known;
  for (const auto& [each, function] : all_work()) {
    if (each == name) return function;
    known.push_back(each);
  }
  throw std::invalid_argument(fmt::format("one of {}", boost::algorithm::join(known, ", ")));
}

command_line::reader path_into(std::filesystem::path& target) {
  return [&target](std::string_view text) {
    if (text.empty()) throw std::invalid_argument("a path");
    target = std::filesystem::absolute(text);
  };
}

}  // namespace

std::optional<int> bench_options::parse(int argc, const char* const* argv) {
  bool quick = false;
  unsigned milliseconds = 1000;
  settings.build_folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  settings.peers_folder = settings.build_folder / "tools/bench/peers";
  settings.scratch_parent = settings.build_folder;

  line.flag("--list", list, "Name the rows and their arms");
  line.option(
      "--only", "ROW[,ROW]", [&](std::string_view text) { keep_rows(rows, text); },
      "Run only these rows");
  line.option(
      "--arm", "ARM[,ARM]", [&](std::string_view text) { keep_arms(rows, text); },
      "Run only these arms");
  line.flag("--quick", quick, "Fewer and shorter samples: a few minutes in all");
  line.option("--repeats", settings.repeats, "Samples of each arm (default: 7)", 1, 1000);
  line.option("--milliseconds", milliseconds, "The length of every sample", 1, 50'000);
  line.option("--out", "DIR", path_into(out), "Write bench.json there");
  line.option("--peers", "DIR", path_into(settings.peers_folder),
              "What build-peers made (default: tools/bench/peers in the build folder)");
  line.option("--nosteal-httpd", "PATH", path_into(settings.nosteal_httpd),
              "A weft-httpd built with -Dsteal=disabled (default: the one among the peers)");
  line.option("--scratch", "DIR", path_into(settings.scratch_parent),
              "A folder on the disk to be measured (default: the build folder)");
  line.option(
      "--work", "NAME", [&](std::string_view text) { work = work_named(text); },
      "Do one piece of weft's work in this process, as --cores and --steal say");
  line.flag("--mobile", mobile, "With --work: in mobile fibers");
  line.option("--file", "PATH", path_into(order.file), "With --work reads: the file");
  if (const auto status = line.parse(argc, argv)) return status;

  if (work == nullptr) {
    for (const char* name : {"--cores", "--steal", "--chaos", "--mobile", "--file"}) {
      if (line.given(name)) line.complain(fmt::format("warning: {} is only for --work", name));
    }
  }
  if (!line.given("--cores")) line.settings.cores = 1;
  settings.backend = line.settings.backend;
  if (settings.nosteal_httpd.empty()) {
    settings.nosteal_httpd = settings.peers_folder / "nosteal/weft-httpd";
  }
  if (quick) {
    if (!line.given("--repeats")) settings.repeats = 3;
    settings.long_sample = std::chrono::milliseconds(400);
  }
  order.length = std::chrono::milliseconds(milliseconds);
  if (line.given("--milliseconds")) {
    settings.short_sample = settings.long_sample = std::chrono::milliseconds(milliseconds);
  }
  return std::nullopt;
}

}  // namespace weft::bench
