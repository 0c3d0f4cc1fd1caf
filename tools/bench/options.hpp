// weft-bench's command line.
#pragma once

#include <weft/reactor/command_line.hpp>
#include "row.hpp"
#include "work.hpp"
#include "workbench.hpp"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weft::bench {

struct bench_options {
  /// Returns an exit status if the program should end now.
  std::optional<int> parse(int argc, const char* const* argv);

  command_line line{"Measures weft beside its peers and the hardware's limits."};
  bench_settings settings;
  /// With only the rows and arms that were asked for.
  std::vector<row> rows = all_rows();
  bool list = false;
  std::filesystem::path out;

  /// If set, this process is one of weft's arms.
  work_function work = nullptr;
  work_order order;
  bool mobile = false;
};

}  // namespace weft::bench
