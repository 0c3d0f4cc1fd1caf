// weft-compare: one server, the same loads, with stealing off and on.
#include <weft/core/result.hpp>
#include "common/interruption.hpp"
#include "common/machine.hpp"
#include "compare/options/options.hpp"
#include "compare/report/report.hpp"
#include "compare/run/comparison.hpp"
#include "compare/tradeoffs/trials.hpp"

#include <fmt/format.h>

#include <sys/resource.h>
#include <unistd.h>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace {

namespace compare = weft::compare;
namespace tools = weft::tools;
namespace fs = std::filesystem;
using task = compare::options::task;

void list_scenarios() {
  tools::table_rows rows{{"scenario", "its dial", "default", "highest"}};
  for (const compare::scenario& each : compare::all_scenarios()) {
    std::string name(each.name);
    std::ranges::replace(name, ' ', '-');
    rows.push_back({name, std::string(each.dial), fmt::to_string(each.usual_skew),
                    fmt::to_string(each.highest_skew)});
  }
  fmt::print("{}", tools::text_table(rows, 2));
}

/// Called before the runs, so that none is wasted if the folder cannot be written.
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

void measure(task chosen, compare::results& into) {
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  if (chosen == task::tradeoffs) {
    run_trials(tradeoff_trials(into.settings), into);
  } else if (chosen == task::costs) {
    run_trials(cost_trials(into.settings), into);
  } else {
    run_comparison(into);
  }
}

bool has_figures(const compare::results& measured) {
  return std::ranges::any_of(
             measured.trials,
             [](const auto& each) { return !each.alternatives[0].samples.empty(); }) ||
         std::ranges::any_of(measured.loads, [](const auto& each) {
           return std::ranges::any_of(each.arms, [](const auto& arm) { return !arm.runs.empty(); });
         });
}

int run(const compare::options& asked, const compare::experiment& settings) {
  if (!asked.out.empty()) prepare_folder(asked.out);
  tools::catch_stop_signals();
  compare::results measured{settings, tools::describe_machine()};
  int status = 0;
  try {
    measure(asked.chosen_task, measured);
  } catch (const tools::interrupted& stop) {
    measured.cut_short_by = "interrupted";
    status = 128 + stop.signal;
  } catch (const std::exception& error) {
    measured.cut_short_by = error.what();
    status = 1;
  }

  if (status != 0) asked.line.complain(measured.cut_short_by);
  if (!has_figures(measured)) return status;
  const compare::report report = make_report(measured);
  // A server that fails gets no figures in the terminal, where they could pass for a result.
  if (status != 1) fmt::print("{}", to_text(report));
  if (!asked.out.empty()) {
    save(fs::path(asked.out) / "results.json", to_json(measured));
    save(fs::path(asked.out) / "report.html", to_html(report));
    if (status != 0) asked.line.complain(fmt::format("the finished runs are in {}", asked.out));
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  compare::options asked;
  if (const auto status = asked.parse(argc, argv)) return *status;
  if (asked.list) {
    list_scenarios();
    return 0;
  }
  try {
    const compare::experiment settings = design_experiment(asked);
    if (settings.server.cores == 1 && settings.modes.size() > 1) {
      asked.line.complain("warning: one core has nobody to steal from");
    }
    return run(asked, settings);
  } catch (const std::invalid_argument& error) {
    asked.line.complain(error.what());
    return 2;
  } catch (const std::exception& error) {
    asked.line.complain(error.what());
    return 1;
  }
}
