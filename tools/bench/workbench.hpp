// What the arms of one run share: settings, CPUs, programs and a scratch folder.
#pragma once

#include <weft/reactor/config.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace weft::bench {

struct bench_settings {
  unsigned repeats = 7;
  /// Of one sample of a primitive, and of a server or the disk.
  std::chrono::milliseconds short_sample{50};
  std::chrono::milliseconds long_sample{1300};
  weft::backend backend = weft::backend::automatic;

  std::filesystem::path build_folder{};
  std::filesystem::path peers_folder{};
  std::filesystem::path nosteal_httpd{};
  std::filesystem::path scratch_parent{};
};

enum class origin : std::uint8_t {
  build,    ///< Beside weft-bench.
  peers,    ///< Made by build-peers.
  nosteal,  ///< From a build without stealing.
  system,   ///< On the PATH.
};

struct program {
  const char* name = "";
  bench::origin origin = origin::build;
  const char* version_flag = "--version";
  bool version_flag_fails = false;  ///< It gives its version, and then exits with an error.
};

class workbench {
 public:
  explicit workbench(bench_settings chosen);
  workbench(const workbench&) = delete;
  workbench& operator=(const workbench&) = delete;
  ~workbench();

  /// Its path. Throws `unavailable`, saying how to get it, if it is missing.
  std::string locate(const program& wanted);

  /// `locate`, and the options that every weft program has. Throws `unavailable` if the mode needs
  /// stealing and this build has none.
  std::vector<std::string> weft_command(const program& wanted, unsigned cores, steal_mode steal);

  /// The CPUs for what is measured. Throws `unavailable` if there are not so many.
  [[nodiscard]] std::vector<unsigned> cpus(unsigned count) const;

  /// For a server's client: the next CPU, or the server's own if there is no other.
  [[nodiscard]] std::vector<unsigned> cpus_after(unsigned count) const;

  /// Made on first use, and removed with this object.
  const std::filesystem::path& scratch_folder();

  /// Of the programs that have been located, by name.
  [[nodiscard]] const std::map<std::string, std::string>& versions() const { return versions_; }

  const bench_settings settings;

 private:
  [[nodiscard]] std::filesystem::path path_of(const program& wanted) const;

  std::vector<unsigned> cpus_;
  std::filesystem::path scratch_;
  std::map<std::string, std::string> versions_;
};

}  // namespace weft::bench
