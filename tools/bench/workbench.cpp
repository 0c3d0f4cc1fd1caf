#include "workbench.hpp"

#include <weft/core/result.hpp>
#include "common/machine.hpp"
#include "row.hpp"
#include "supervision.hpp"

#include <fmt/format.h>

#include <unistd.h>
#include <cstdlib>
#include <sstream>

namespace weft::bench {
namespace {

bool is_runnable(const std::filesystem::path& file) {
  return ::access(file.c_str(), X_OK) == 0;
}

/// Also where Debian puts servers, which is not on an ordinary user's PATH. Empty if it is nowhere.
std::filesystem::path search_path(const char* name) {
  const char* const path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): never changed
  std::istringstream folders(fmt::format("{}:/usr/sbin", path != nullptr ? path : ""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (auto file = std::filesystem::path(folder) / name; !folder.empty() && is_runnable(file)) {
      return file;
    }
  }
  return {};
}

}  // namespace

workbench::workbench(bench_settings chosen)
    : settings(std::move(chosen)), cpus_(tools::usable_cpus()) {}

workbench::~workbench() {
  std::error_code ignored;
  if (!scratch_.empty()) std::filesystem::remove_all(scratch_, ignored);
}

std::filesystem::path workbench::path_of(const program& wanted) const {
  if (wanted.origin == origin::system) return search_path(wanted.name);
  if (wanted.origin == origin::nosteal) return settings.nosteal_httpd;
  return (wanted.origin == origin::build ? settings.build_folder : settings.peers_folder) /
         wanted.name;
}

std::string workbench::locate(const program& wanted) {
  const std::filesystem::path file = path_of(wanted);
  if (!is_runnable(file)) {
    const std::string build = settings.build_folder.string();
    const std::string remedy = wanted.origin == origin::system ? "tools/install-packages bench"
                               : wanted.origin == origin::build
                                   ? "ninja -C " + build
                                   : "tools/bench/build-peers " + build;
    throw unavailable(
        fmt::format("{} is missing: run {}", file.empty() ? wanted.name : file.c_str(), remedy));
  }
  if (!versions_.contains(wanted.name)) {
    const tools::child_process child({file, wanted.version_flag});
    if (wanted.version_flag_fails) {
      child.wait();
    } else {
      await_success(child, wanted.name, {});
    }
    const std::string text = child.output() + child.errors();
    versions_[wanted.name] = text.substr(0, text.find('\n'));
  }
  return file;
}

std::vector<std::string> workbench::weft_command(const program& wanted, unsigned cores,
                                                 steal_mode steal) {
  if (steal != steal_mode::off && !stealing_available()) {
    throw unavailable("this build has no stealing");
  }
  return {locate(wanted), fmt::format("--cores={}", cores),
          fmt::format("--steal={}", to_string(steal)),
          fmt::format("--backend={}", to_string(settings.backend)), "--chaos=false"};
}

std::vector<unsigned> workbench::cpus(unsigned count) const {
  if (cpus_.size() < count) throw unavailable(fmt::format("this needs {} CPUs", count));
  return {cpus_.begin(), cpus_.begin() + count};
}

std::vector<unsigned> workbench::cpus_after(unsigned count) const {
  return cpus_.size() > count ? std::vector{cpus_[count]} : cpus_;
}

const std::filesystem::path& workbench::scratch_folder() {
  if (scratch_.empty()) {
    std::string name = std::filesystem::absolute(settings.scratch_parent) / "weft-bench-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
      const std::error_code error = last_os_error();
      throw std::system_error(error, "cannot make a folder in " + settings.scratch_parent.string());
    }
    scratch_ = name;
  }
  return scratch_;
}

}  // namespace weft::bench
