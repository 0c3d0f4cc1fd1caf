#include "compare/program.hpp"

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

namespace weft::compare {
namespace {

using task = options::task;

void list_scenarios() {
  tools::table_rows rows{{"scenario", "its dial", "default", "highest"}};
  for (const scenario& each : all_scenarios()) {
    std::string name(each.name);
    std::ranges::replace(name, ' ', '-');
    rows.push_back({name, std::string(each.dial), fmt::to_string(each.usual_skew),
                    fmt::to_string(each.highest_skew)});
  }
  fmt::print("{}", tools::text_table(rows, 2));
}

/// Called before the runs, so that none is wasted if the folder cannot be written.
void prepare_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && ::access(folder.c_str(), W_OK) != 0) error = last_os_error();
  if (error) throw std::system_error(error, fmt::format("cannot write to {}", folder.string()));
}

void save(const std::filesystem::path& file, const std::string& content) {
  if (!(std::ofstream(file) << content << std::flush)) {
    const std::error_code error = last_os_error();
    throw std::system_error(error, fmt::format("cannot write {}", file.string()));
  }
}

void measure(task chosen, results& into) {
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

bool has_figures(const results& measured) {
  return std::ranges::any_of(
             measured.trials,
             [](const auto& each) { return !each.alternatives[0].samples.empty(); }) ||
         std::ranges::any_of(measured.loads, [](const auto& each) {
           return std::ranges::any_of(each.arms, [](const auto& arm) { return !arm.runs.empty(); });
         });
}

int run(const options& asked, const experiment& settings) {
  if (!asked.out.empty()) prepare_folder(asked.out);
  tools::catch_stop_signals();
  results measured{settings, tools::describe_machine()};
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
  const report made = make_report(measured);
  // A server that fails gets no figures in the terminal, where they could pass for a result.
  if (status != 1) fmt::print("{}", to_text(made));
  if (!asked.out.empty()) {
    save(std::filesystem::path(asked.out) / "results.json", to_json(measured));
    save(std::filesystem::path(asked.out) / "report.html", to_html(made));
    if (status != 0) asked.line.complain(fmt::format("the finished runs are in {}", asked.out));
  }
  return status;
}

}  // namespace

int run_program(int argc, const char* const* argv, service own) {
  options asked;
  asked.direct.own_service = std::move(own);
  if (const auto status = asked.parse(argc, argv)) return *status;
  asked.simulate |= static_cast<bool>(asked.direct.own_service);
  if (asked.list) {
    list_scenarios();
    return 0;
  }
  try {
    const experiment settings = design_experiment(asked);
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

int simulate(int argc, const char* const* argv, service own) {
  if (!own) throw std::invalid_argument("compare::simulate() needs a service");
  return run_program(argc, argv, std::move(own));
}

}  // namespace weft::compare
