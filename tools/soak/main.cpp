// weft-soak: weft-kv and weft-httpd under chaos for a long time, with clients that misbehave.
#include <weft/core/result.hpp>
#include <weft/reactor/command_line.hpp>
#include "soak.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace {

namespace files = std::filesystem;

files::path new_folder_in(const files::path& parent) {
  std::string name = parent / "weft-soak-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    const std::error_code cause = weft::last_os_error();
    throw std::system_error(cause, "cannot make a folder in " + parent.string());
  }
  return name;
}

}  // namespace

int main(int argc, char** argv) {
  weft::soak::plan chosen;
  unsigned minutes = 20;
  unsigned seconds = 0;
  auto pause_ms = chosen.manners.pause.count();
  auto patience_seconds = chosen.manners.patience.count();
  std::string programs;
  std::string parent = ".";

  weft::command_line options(
      "Runs weft-kv and weft-httpd against clients that check every answer, and that reset, stall "
      "and reconnect. The runtime's options are for the servers, and here the defaults are 2 to 4 "
      "cores, stealing on, and chaos.");
  options.settings = {
      .cores = std::clamp(weft::available_cores(), 2U, 4U),
      .steal = weft::stealing_available() ? weft::steal_mode::on : weft::steal_mode::off,
      .chaos = true};
  options.option("--minutes", minutes, "How long to run (default: 20)", 1, 100'000);
  options.option("--seconds", seconds, "The same in seconds, in place of --minutes", 1, 6'000'000);
  options.option("--seed", chosen.manners.seed, "Decides what each client does (default: 1)");
  options.option("--clients", chosen.clients, "For each server (default: 8)", 1, 256);
  options.option("--pause", pause_ms, "Mean milliseconds between a client's rounds (default: 20)",
                 0, 1000);
  options.option("--patience", patience_seconds,
                 "Seconds without progress that make a hang (default: 60)", 1, 3600);
  options.option("--memory-slack", chosen.memory_slack_kib,
                 "KiB by which a server may grow after warming up (default: 2048)", 0, 1U << 30);
  options.option("--programs", programs, "Folder of the servers (default: this program's)");
  options.option("--dir", parent, "Where to make a folder for weft-kv's data (default: .)");
  if (const auto status = options.parse(argc, argv)) return *status;

  try {
    chosen.servers = options.settings;
    chosen.length = std::chrono::seconds(seconds != 0 ? seconds : 60 * minutes);
    chosen.manners.pause = std::chrono::milliseconds(pause_ms);
    chosen.manners.patience = std::chrono::seconds(patience_seconds);
    chosen.programs = programs.empty() ? files::read_symlink("/proc/self/exe").parent_path()
                                       : files::absolute(programs);
    chosen.data = new_folder_in(parent);
    weft::soak::run(chosen);
    files::remove_all(chosen.data);
    fmt::print("passed\n");
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "FAILED with seed {}: {}\n", chosen.manners.seed, failure.what());
    if (!chosen.data.empty())
      fmt::print(stderr, "weft-kv's data is kept in {}\n", chosen.data.string());
    return 1;
  }
}
