// weft-compare: one server, the same loads, with stealing off and on.
#include <weft/core/result.hpp>
#include <weft/reactor/command_line.hpp>
#include "comparison.hpp"
#include "report.hpp"

#include <fmt/core.h>

#include <unistd.h>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace {

using namespace std::chrono_literals;
using weft::steal_mode;
namespace compare = weft::compare;
namespace fs = std::filesystem;

std::vector<steal_mode> modes_to_compare(const weft::command_line& options) {
  const bool one_chosen = options.given("--steal");
  if (one_chosen && options.settings.steal == steal_mode::off) return {steal_mode::off};
  if (!weft::stealing_available()) {
    throw std::runtime_error("this build of weft has no stealing to compare: use --steal off");
  }
  if (one_chosen) return {steal_mode::off, options.settings.steal};
  return {steal_mode::off, steal_mode::queue, steal_mode::on};
}

/// Before the runs, so that none is wasted.
void prepare_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && ::access(folder.c_str(), W_OK) != 0) error = weft::last_os_error();
  if (error) throw std::system_error(error, fmt::format("cannot write to {}", folder.string()));
}

void save(const fs::path& file, const std::string& content) {
  if (!(std::ofstream(file) << content << std::flush)) {
    const std::error_code error = weft::last_os_error();
    throw std::system_error(error, fmt::format("cannot write {}", file.string()));
  }
}

}  // namespace

int main(int argc, char** argv) {
  bool quick = false;
  std::string out;
  unsigned repeats = 0;
  unsigned run_ms = 0;
  compare::experiment settings;

  weft::command_line options(
      "Measures weft-httpd under skewed loads, with stealing off and on. The runtime's options "
      "apply to the server; --steal picks one mode to compare with off.");
  options.flag("--quick", quick, "Finish in under 45 seconds, not about four minutes");
  options.option(
      "--out", "DIR", [&](std::string_view text) { out = text; },
      "Write results.json and report.html to this folder");
  options.option("--repeats", repeats, "Runs of each load and mode (default: 5; quick: 3)", 1, 100);
  options.option("--run-ms", run_ms, "Length of the shortest runs (default: 2000; quick: 400)", 50,
                 60'000);
  options.option("--seed", settings.seed, "Seed of the schedules (default: 1)");
  if (const auto status = options.parse(argc, argv)) return *status;

  try {
    settings.server = options.settings;
    if (settings.server.cores == 0) settings.server.cores = weft::available_cores();
    if (settings.server.cores == 1) options.complain("warning: one core has nobody to steal from");
    settings.modes = modes_to_compare(options);
    settings.repeats = repeats != 0 ? repeats : quick ? 3 : 5;
    settings.length = run_ms != 0 ? run_ms * 1ms : quick ? 400ms : 2s;
    settings.warm_up = settings.length / 10;
    settings.time_for_retries = quick ? 42s : 24h;
    if (!out.empty()) prepare_folder(out);

    const fs::path server = fs::read_symlink("/proc/self/exe").replace_filename("weft-httpd");
    const compare::results measured = compare::run_comparison(settings, server);
    const compare::report report = compare::make_report(measured);
    fmt::print("{}", to_text(report));
    if (!out.empty()) {
      save(fs::path(out) / "results.json", to_json(measured));
      save(fs::path(out) / "report.html", to_html(report));
    }
    return 0;
  } catch (const std::exception& error) {
    options.complain(error.what());
    return 1;
  }
}
