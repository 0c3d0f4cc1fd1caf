// Results in the forms that people and programs read.
#pragma once

#include "results.hpp"

#include <string>
#include <vector>

namespace weft::compare {

struct table {
  std::string title;
  /// The first row is the heading.
  std::vector<std::vector<std::string>> rows;
  /// What the figures say, in a sentence. May be empty.
  std::string verdict;
};

struct report {
  std::vector<std::string> preamble;
  std::vector<table> tables;
};

report make_report(const results& measured);

std::string to_text(const report& content);
std::string to_html(const report& content);

/// docs/compare.md has the format.
std::string to_json(const results& measured);

}  // namespace weft::compare
