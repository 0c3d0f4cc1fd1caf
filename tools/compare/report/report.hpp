// Results in the forms that people and programs read.
#pragma once

#include "common/text_table.hpp"
#include "compare/report/chart.hpp"
#include "compare/run/results.hpp"

#include <string>
#include <vector>

namespace weft::compare {

struct table {
  /// The first row is the heading.
  tools::table_rows rows;
  std::size_t text_columns = 1;
};

struct section {
  std::string title;
  /// The conclusion that is drawn from the figures. It may be empty.
  std::string verdict{};
  std::vector<table> tables{};
  std::vector<chart> charts{};
};

struct report {
  std::string title;
  std::string verdict;
  std::vector<std::string> notes;
  std::vector<section> sections;
};

report make_report(const results& measured);

std::string to_text(const report& content);
std::string to_html(const report& content);

/// Returns the text of results.json, whose format is described in docs/compare.md.
std::string to_json(const results& measured);

}  // namespace weft::compare
